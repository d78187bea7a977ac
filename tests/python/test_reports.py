import io
import json
import shlex
from html.parser import HTMLParser

import latecomer as lc
import pandas as pd
import pytest
from matplotlib.figure import Figure
from studied import EXPONENTIAL

SCENARIO = lc.Scenario.from_toml(EXPONENTIAL).set({"publisher.rate": 100})
AWKWARD = "=1+</script><img src=x>$\\frac$"


def draw(plot, *arguments, **options):
    ax = Figure().subplots()
    assert plot(*arguments, ax=ax, **options) is ax
    return ax


def test_the_curve_shows_the_means_and_the_measured_points():
    result = lc.sweep(SCENARIO, {"publisher.rate": [100, 1, 10]}, replications=3)
    ax = draw(result.plot, measured=pd.DataFrame({"publisher.rate": [50], "reordered_pct": [7]}))
    means = result.summary.sort_values("publisher.rate")[["publisher.rate", "reordered_pct"]]
    assert ax.lines[0].get_xydata().tolist() == means.to_numpy().tolist()
    assert ax.collections[-1].get_offsets().tolist() == [[50, 7]]
    assert ax.get_xscale() == "log"


def test_the_heat_map_puts_each_mean_in_its_cell():
    result = lc.sweep(SCENARIO, {"publisher.rate": [10, 50, 90], "topic.latency.mean": ["5ms", "9ms"]}, replications=2)
    cells = draw(lc.plots.heatmap, result).images[0].get_array()
    assert cells.T.ravel().tolist() == list(result.summary["reordered_pct"])


def test_the_plots_of_one_run_agree_with_its_figures():
    result = lc.run(SCENARIO)
    figures = result.runs.iloc[0]
    for plot in (lc.plots.waits, lc.plots.lateness):
        assert draw(plot, result).lines[0].get_ydata()[0] == pytest.approx(figures["reordered_pct"])
    strip = draw(lc.plots.history, result).images[0].get_array()
    assert 100 * (strip == 1).mean() == pytest.approx(figures["out_of_order_pct"])
    lines = draw(lc.plots.overtaking, result, start=0, count=300).lines
    assert sum(line.get_linewidth() > 1 for line in lines) == pytest.approx(3 * figures["reordered_pct"])
    assert list(draw(lc.plots.timeline, result, "backlog").lines[0].get_ydata()) == list(result.timeline["backlog"])


def test_names_stay_text_in_reports_displays_and_csv(tmp_path):
    scenario = lc.Scenario.from_toml(EXPONENTIAL + f"[[consumer]]\nname = '{AWKWARD}'\n")
    result = lc.compare(scenario, {AWKWARD: {"publisher.rate": 50}}, replications=2)
    result.save(tmp_path / "report.html")

    class Page(HTMLParser):
        def __init__(self, document):
            super().__init__()
            self.tags, self.words = [], ""
            self.feed(document)

        def handle_starttag(self, tag, attributes):
            self.tags.append((tag, dict(attributes).get("src", "data:")[:5]))

        def handle_data(self, data):
            self.words += data

    for page in (Page((tmp_path / "report.html").read_text()), Page(result._repr_html_())):
        assert AWKWARD in page.words
        assert {source for _, source in page.tags} == {"data:"}
        assert page.tags.count(("script", "data:")) <= 1
        assert page.words.index("Before you trust this") < page.words.index("reordered_pct")
    cells = pd.read_csv(io.StringIO(result.to_csv())).iloc[-1]
    assert cells["variant"] == cells["consumer"] == "'" + AWKWARD
    assert lc.rerun(tmp_path / "report.html")


@pytest.mark.parametrize(
    "study",
    [
        lambda: lc.run(SCENARIO, precision={"reordered_pct": "5%"}, seed=3),
        lambda: lc.sweep(SCENARIO, {"publisher.rate": "1..99:log"}, sample="lhs", points=4, replications=2),
        lambda: lc.sweep("pubsub-push", [{"publisher.client": "java"}, {"topic.broker": "kafka"}], replications=1),
        lambda: lc.sweep("pubsub-push", {"topic.broker": "sqs,kinesis", "publisher.rate": [2, 9]}, replications=1),
        lambda: lc.compare("cloud-run-spike", {"fixed": {"consumer.platform": "fixed"}}, replications=1),
        lambda: lc.solve("pubsub-push", {"topic.broker": ["sqs", "rabbitmq"]}, minimize="latency_p99_ms"),
        lambda: lc.compare(SCENARIO, {"other": "ideal"}, replications=2),
        lambda: lc.solve(SCENARIO, "publisher.rate", "reordered_pct < 5"),
    ],
)
def test_every_kind_of_saved_result_reruns(study, tmp_path):
    result = study()
    result.save(tmp_path / "result.json")
    again = lc.rerun(tmp_path / "result.json")
    assert again.matches, again
    assert again.result.to_json() == result.to_json()


def test_rerun_names_a_number_that_differs(cli, tmp_path):
    saved = json.loads(cli("run", "ideal", "--format", "json", "--show", "summary").stdout)
    (tmp_path / "same.json").write_text(json.dumps(saved, indent=2), encoding="utf-16")
    assert "The numbers match" in cli("rerun", "same.json").stdout
    saved["runs"][0]["acked"] += 1
    (tmp_path / "changed.json").write_text(json.dumps(saved))
    assert "runs[0].acked was" in cli("rerun", "changed.json", status=1).stdout
    (tmp_path / "runs.csv").write_text("a,b\n1,2\n")
    assert "--format json" in cli("rerun", "runs.csv", status=2).stderr


def test_the_command_draws_and_reports(cli, tmp_path):
    sweep = shlex.split("sweep ideal --vary publisher.rate=1,5 --replications 2")
    assert ".png" in cli(*sweep, "--plot", "curve.txt", status=2).stderr
    cli(*sweep, "--plot", "curve.png", "--report", "report.html")
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert lc.rerun(tmp_path / "report.html")
