"""Calibrates on one log of each broker, and sets the predictions beside the other logs. Usage: score.py FOLDER."""

import sys
from pathlib import Path

import conditions
import latecomer as lc
import numpy as np
import pandas as pd
from conditions import Condition

BROKERS = ("rabbitmq", "kafka")
ALLOWED_POINTS = 3
_WIDTH_SETTINGS = {"rabbitmq": "consumer.prefetch", "kafka": "topic.partitions"}
_CLIENT_SETTINGS = {
    "rabbitmq": {},
    "kafka": {
        "consumer.library": "librdkafka",
        "consumer.commit.by": "poll",
        "subscription.session_timeout": conditions.KAFKA_SESSION,
    },
}


def _settings(condition: Condition) -> dict[str, object]:
    return {
        "duration": f"{condition.seconds}s",
        "publisher.rate": condition.rate,
        _WIDTH_SETTINGS[condition.broker]: condition.width,
    }


def calibrate(broker: str, folder: Path) -> lc.Scenario:
    """Fit the broker's preset to its first log. It is told the set-up, but not the handler's times."""
    condition = conditions.steady(broker)[0]
    set_up = {"consumer.instances": conditions.CONSUMERS, "publisher.keys": conditions.KEYS, **_CLIENT_SETTINGS[broker]}
    fitted = lc.calibrate(lc.load(broker).set(set_up | _settings(condition)), folder / condition.file).scenario
    fitted.save(folder / f"{broker}-fitted.toml")
    return fitted


def score_order(fitted: lc.Scenario, broker: str, folder: Path, replications: int = 100) -> pd.DataFrame:
    """Give the measured and predicted reordered share of each steady log that the folder has."""
    rows = []
    for number, condition in enumerate(conditions.steady(broker)):
        if not (folder / condition.file).exists():
            continue
        log = pd.read_csv(folder / condition.file)
        for point, column in (("start", "received"), ("finish", "finished")):
            measured = lc.analyze(log[["sequence", "sent", column]], received=column).runs.iloc[0]
            scenario = fitted.set(
                _settings(condition) | {"publisher.rate": measured.achieved_rate, "observe_at": point}
            )
            predicted = lc.run(scenario, replications=replications).runs.reordered_pct
            rows.append(
                {
                    "broker": broker,
                    "rate": condition.rate,
                    "set-up": f"{condition.option} {condition.width}",
                    "held_out": number > 0,
                    "order_at": point,
                    "measured": measured.reordered_pct,
                    "predicted": predicted.mean(),
                    "low": predicted.quantile(0.05),
                    "high": predicted.quantile(0.95),
                    "error": predicted.mean() - measured.reordered_pct,
                }
            )
    return pd.DataFrame(rows)


def score_kills(fitted: lc.Scenario, broker: str, folder: Path, replications: int = 50) -> dict[str, object]:
    """Give the duplicates after each kill that the folder has, with the 90% bands of one kill and of their mean."""
    kills = conditions.kills(broker)
    files = [folder / kill.file for kill in kills]
    measured = [int(lc.analyze(file).runs.duplicates.iloc[0]) for file in files if file.exists()]
    crash = {"fault.kind": "crash", "fault.pick": "random", "fault.duration": "unlimited"}
    # Where the client's commit timer stood is not known, so the band is taken over all the kills' times.
    predicted = np.concatenate(
        [
            lc.run(
                fitted.set(_settings(kill) | crash | {"fault.at": conditions.kill_time(kill)}),
                replications=replications,
                seed=seed,
            ).runs.duplicates
            for seed, kill in enumerate(kills, 1)
        ]
    )
    low, high = np.quantile(predicted, [0.05, 0.95], method="nearest")
    means = np.random.default_rng(1).choice(predicted, (10_000, len(measured))).mean(axis=1)
    mean_low, mean_high = np.quantile(means, [0.05, 0.95], method="nearest")
    return {
        "broker": broker,
        "duplicates": measured,
        "low": low,
        "high": high,
        "within": sum(low <= count <= high for count in measured),
        "measured_mean": np.mean(measured),
        "predicted_mean": predicted.mean(),
        "mean_low": mean_low,
        "mean_high": mean_high,
    }


def main() -> int:
    """Print both tables. The status is 1 if a prediction misses."""
    folder = Path(sys.argv[1])
    fitted = {broker: calibrate(broker, folder) for broker in BROKERS}
    order = pd.concat(score_order(fitted[broker], broker, folder) for broker in BROKERS)
    kills = pd.DataFrame(score_kills(fitted[broker], broker, folder) for broker in BROKERS)
    order["verdict"] = np.where(order.error.abs() <= ALLOWED_POINTS, "ok", "MISS")
    kills["verdict"] = np.where(kills.measured_mean.between(kills.mean_low, kills.mean_high), "ok", "MISS")
    for title, table in (("Reordered share, in percent", order), ("Duplicates after a consumer is killed", kills)):
        print(f"{title}\n{table.to_string(index=False, float_format='{:.1f}'.format)}\n")
    return int("MISS" in {*order.verdict, *kills.verdict})


if __name__ == "__main__":
    sys.exit(main())
