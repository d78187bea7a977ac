"""The models against logs that `make validate` took from real RabbitMQ and Kafka.

The fits are saved ones, since calibration is slow. `validation/score.py validation/logs` makes them again.
"""

from importlib import import_module
from pathlib import Path

import latecomer as lc
import pytest

VALIDATION = Path(__file__).resolve().parents[2] / "validation"


@pytest.mark.parametrize("broker", ["rabbitmq", "kafka"])
def test_a_fit_at_one_rate_predicts_other_conditions_and_kills(broker, monkeypatch):
    monkeypatch.syspath_prepend(VALIDATION)
    score = import_module("score")
    logs = VALIDATION / "logs"
    fitted = lc.load(logs / f"{broker}-fitted.toml")

    held_out = score.score_order(fitted, broker, logs).query("held_out")
    assert len(held_out) == 4
    assert held_out.error.abs().max() <= score.ALLOWED_POINTS, held_out.to_string()

    kills = score.score_kills(fitted, broker, logs, replications=20)
    assert len(kills["duplicates"]) == 4
    assert kills["mean_low"] <= kills["measured_mean"] <= kills["mean_high"], kills
