"""Handlers on logs, against the simulation and against rules written out with pandas."""

import latecomer as lc
import numpy as np
import pandas as pd
import pytest

COLUMNS = ["wrong_states", "handler_late", "handler_dropped", "handler_repeats", "replayed_steps"]


@pytest.mark.parametrize("handlers", ["apply", "state-machine", "replay", ["deduplicate", "resequence"]])
def test_a_trace_gives_the_figures_of_its_run(handlers):
    settings = {"consumer.handlers": handlers, "consumer.updates": "append"}
    faults = {"subscription.duplicate_probability": 0.02, "consumer.nack_probability": 0.02}
    scenario = lc.load("stale-updates").set({"messages": 2000} | faults | settings)
    result = lc.run(scenario, trace=True)
    logged = lc.analyze(result.trace, settings=settings).runs
    assert result.runs.duplicates[0] > 0
    assert logged[COLUMNS].iloc[0].tolist() == result.runs[COLUMNS].iloc[0].tolist()


@pytest.mark.parametrize("delay", [0, 100, 500])
def test_a_window_drops_what_comes_after_its_end_plus_the_delay(delay):
    sent = 1_700_000_000_000 + 7 * np.arange(3000)
    received = sent + np.random.default_rng(1).exponential(200, len(sent)).astype(int)
    log = pd.DataFrame({"sent": sent, "received": received}).sort_values("received", kind="stable")
    window_end = (log.sent // 1000 + 1) * 1000
    expected = (log.sent.cummax().shift() >= window_end + delay).sum()
    settings = {
        "consumer.handlers": "window",
        "consumer.window.delay": f"{delay}ms",
        "consumer.window.watermark_interval": "0s",
    }
    assert lc.analyze(log, settings=settings).runs.handler_dropped[0] == expected > 0


def test_each_key_may_have_its_own_numbers():
    log = pd.DataFrame({"key": list("ababab"), "sequence": [1, 2, 2, 1, 3, 3], "received": range(6)})
    runs = lc.analyze(log, settings={"consumer.handlers": "state-machine"}).runs
    assert runs.handler_failures[0] == 1
