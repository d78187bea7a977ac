"""Logs as people save them give the clean file's result, or a message that names the cause."""

import gzip
import json

import duckdb
import latecomer as lc
import pandas as pd
import pytest

START = pd.Timestamp("2026-03-24 13:59:59", tz="UTC")
SEQUENCE = [998, 999, 1001, 1000, 1002, 1002, 1004, 1003]
FRAME = pd.DataFrame(
    {
        "sequence": SEQUENCE,
        "key": ["a;b", "Zoë", "a;b", "a;b", "x,y", "x,y", "Zoë", "a;b"],
        "sent": [START + pd.Timedelta(milliseconds=250 * (number - 998)) for number in SEQUENCE],
        "received": [START + pd.Timedelta(milliseconds=1000 + 125 * place) for place in range(8)],
    }
)
TIMES = ["sent", "received"]
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CSV.splitlines(keepends=True)
RECORDS = json.loads(FRAME.to_json(orient="records", date_format="iso"))


def figures(data, **options):
    return lc.analyze(data, **options).runs.drop(columns="log")


@pytest.fixture(scope="module")
def clean():
    runs = figures(FRAME)
    assert runs[["delivered", "duplicates", "latency_mean_ms"]].values.tolist() == [[7, 1, pytest.approx(4625 / 7)]]
    assert runs.reordered_pct[0] == pytest.approx(200 / 7)
    assert runs.key_reordered_pct[0] == pytest.approx(100 / 7)
    return runs


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def respelled(write, **options):
    return FRAME.assign(**{name: FRAME[name].map(write) for name in TIMES}).to_csv(index=False, **options)


def seconds(time):
    return (time - START).total_seconds()


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def attributes_of(row):
    return {name: row[name] for name in ("sequence", "key", "sent")}


def enveloped(wrap):
    return [
        {
            "event_time": row["sent"],
            "handled_at": row["received"],
            "attributes": wrap({"seq": str(row["sequence"]), "key": row["key"]}),
        }
        for row in RECORDS
    ]


FORMS = {
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "byte order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mixed line ends": HEADER + "".join(LINES).replace("\n", "\r\n"),
    "title rows": 'Export of "orders"\n\nsource,prod\n' + CSV,
    "separator hint": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "empty rows": HEADER + "\n,,,\n  \n".join(LINES),
    "comments": HEADER + "# begin\n" + "".join(LINES),
    "files joined": HEADER + "".join(LINES[:3]) + HEADER + "".join(LINES[3:]),
    "other names": "SEQ NO , Ordering-Key,sentAt,Receive Time (UTC)\n" + "".join(LINES),
    "an index column": FRAME.to_csv(),
    "newest first": HEADER + "".join(reversed(LINES)),
    "sorted by key": FRAME.sort_values("key").to_csv(index=False),
    "another encoding": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "whole numbers as floats": FRAME.astype({"sequence": float}).to_csv(index=False),
    "thousands": FRAME.assign(sequence=FRAME.sequence.map("{:,}".format)).to_csv(index=False),
    "thousands with points": FRAME.assign(sequence=[f"{n:,}".replace(",", ".") for n in SEQUENCE]).to_csv(index=False),
    "decimal commas": respelled(lambda time: f"{time.timestamp():.3f}".replace(".", ","), sep=";"),
    "decimal commas that could be thousands": respelled(
        lambda time: f"{seconds(time) + 10:.3f}".replace(".", ","), sep=";"
    ),
    "elapsed seconds": respelled(seconds),
    "epoch seconds": respelled(pd.Timestamp.timestamp),
    "epoch milliseconds": respelled(lambda time: time.value // 10**6),
    "epoch microseconds": respelled(lambda time: time.value // 10**3),
    "epoch nanoseconds": respelled(lambda time: time.value),
    "exponents": respelled(lambda time: f"{time.value // 10**6:.12E}"),
    "BigQuery": respelled(lambda time: f"{time:%Y-%m-%d %H:%M:%S.%f} UTC"),
    "compact": respelled(lambda time: f"{time:%Y%m%dT%H%M%S.%f}Z"),
    "mixed offsets": respelled(
        lambda time: time.tz_convert(["Asia/Kolkata", "America/Denver"][time.second % 2]).isoformat()
    ),
    "zone names": respelled(lambda time: f"{time.tz_convert(['Europe/Berlin', 'UTC'][time.second % 2]):%F %T,%f %Z}"),
    "day first": respelled(lambda time: f"{time:%d/%m/%Y %T.%f}"),
    "month first": respelled(lambda time: f"{time:%m/%d/%Y %I:%M:%S.%f %p}"),
    "month names": respelled(lambda time: f"{time:%a, %d %b %Y %T.%f} GMT"),
    "times of day": respelled(lambda time: f"{time:%T.%f}"),
    "JSON Lines": lines_of(RECORDS),
    "JSON array": json.dumps(RECORDS, indent=2),
    "JSON Lines with comments": "// orders\n" + lines_of(RECORDS[:3]) + "# more\n" + lines_of(RECORDS[3:]),
    "JSON array in a code fence": "```json\n" + json.dumps(RECORDS, indent=2) + "\n```\n",
    "CSV in a code fence": "```csv\n" + CSV + "```\n",
    "CSV with pairs in a cell": FRAME.assign(detail="took a=1 b=2").to_csv(index=False),
    "logfmt": "".join(
        'time={received} msg="got \\"one\\" seq=1" seq={sequence} key="{key}" sent={sent}\n'.format(**row)
        for row in RECORDS
    ),
    "text with pairs": "Starting\n"
    + "".join(
        f"{row.received:%F %T,%f} INFO [main] got one: seq={row.sequence}, key={row.key}, sent={row.sent.value}\n"
        for row in FRAME.itertuples()
    ),
    "nested records": lines_of(enveloped(dict)),
    "JSON text in JSON": lines_of(enveloped(json.dumps)),
    "JSON text in CSV": pd.DataFrame(enveloped(json.dumps)).to_csv(index=False),
    "key and value records": lines_of(enveloped(lambda both: [{"key": k, "value": v} for k, v in both.items()])),
    "a BigQuery subscription": lines_of(
        {"subscription_name": "orders", "publish_time": row["received"], "attributes": json.dumps(attributes_of(row))}
        for row in sorted(RECORDS, key=lambda row: row["key"])
    ),
    "Cloud Logging": json.dumps(
        [
            {
                "insertId": "same",
                "timestamp": row["received"],
                "receiveTimestamp": "2026-03-24T15:00:00Z",
                "jsonPayload": {"message": {"attributes": attributes_of(row)}},
            }
            for row in reversed(RECORDS)
        ]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_result(clean, saved, form):
    pd.testing.assert_frame_equal(figures(saved(FORMS[form])), clean)


def test_frames_and_parquet_give_the_clean_result(clean, tmp_path):
    nested = pd.DataFrame(enveloped(dict))
    naive = FRAME.assign(**{name: FRAME[name].dt.tz_localize(None) for name in TIMES})
    elapsed = FRAME.assign(**{name: FRAME[name] - START for name in TIMES})
    for frame in (nested, naive, elapsed, FRAME.astype(str), FRAME.astype(object), FRAME.set_index("received")):
        pd.testing.assert_frame_equal(figures(frame), clean)
    for frame in (FRAME, nested, naive):
        duckdb.from_df(frame).to_parquet(str(tmp_path / "log"))
        pd.testing.assert_frame_equal(figures(tmp_path / "log"), clean)


def test_shards_make_one_log(clean, saved, tmp_path):
    saved(HEADER, "part-0.csv")
    saved(HEADER + "".join(LINES[3:]), "part-1.csv")
    saved(FRAME[:3].iloc[:, ::-1].to_csv(index=False), "part-2.csv")
    saved("", "part-3.csv")
    for data in (tmp_path / "part-*.csv", tmp_path, sorted(tmp_path.iterdir())):
        pd.testing.assert_frame_equal(figures(data), clean)
    assert len(figures([tmp_path / "part-1.csv", tmp_path / "part-2.csv"], separate=True)) == 2


def test_nanoseconds_survive(saved):
    sent = pd.to_datetime([START.value + step for step in (0, 2, 1)], utc=True)
    frame = pd.DataFrame({"sent": sent})
    as_seconds = "sent\n" + "".join(f"{time.value // 10**9}.{time.value % 10**9:09}\n" for time in sent)
    for data in (frame, saved(frame.to_csv(index=False)), saved(as_seconds, "seconds.csv")):
        assert figures(data).reordered_pct[0] == pytest.approx(100 / 3)


def test_a_later_date_shows_how_to_read_earlier_ones(saved):
    log = saved("sent,received\n04/12/2026 23:59:59,04/12/2026 23:59:59\n04/13/2026 00:00:00,04/13/2026 00:00:01\n")
    assert figures(log).achieved_rate[0] == 1


def test_names_stay_text(clean, saved):
    name = 'n\'); SELECT "1" -- {x}/~'
    frame = FRAME.rename(columns={"sequence": name})
    records = json.loads(frame.to_json(orient="records", date_format="iso"))
    for content in (frame.to_csv(index=False), lines_of(records), lines_of({"data": row} for row in records)):
        pd.testing.assert_frame_equal(figures(saved(content, "it's [1]*.txt"), sequence=name), clean)


AMBIGUOUS = {
    "day or the month": (respelled(lambda time: f"03/04/2026 {time:%T.%f}"), {"date_order": "dmy"}),
    "decimals or thousands": (respelled(lambda time: f"{seconds(time) + 10:.3f}".replace(".", ",")), {"decimal": ","}),
    "time zone is ambiguous": (
        FRAME.assign(
            sent=FRAME.sent.dt.tz_convert("Europe/Berlin"),
            received=FRAME.received.dt.tz_convert("Europe/Berlin").dt.tz_localize(None),
        ).to_csv(index=False),
        {"time_zone": "Europe/Berlin"},
    ),
    "UTF-16": (CSV.encode("utf-16"), {"encoding": "utf-16"}),
    'data row 9: sequence "Total" is not a whole number': (CSV + "Total,8\n", {"bad_rows": "skip"}),
    "data row 9: the cell .* lies beyond": (CSV + LINES[0].strip() + ",more\n", {"bad_rows": "skip"}),
    "data row 9: sent .* is not a time": (CSV + "1005,a,2026-02-30 10:00:00,\n", {"bad_rows": "skip"}),
    "line 1: not a whole JSON object": ("Starting\n" + lines_of(RECORDS), {"bad_rows": "skip"}),
    "line 9: not a whole JSON object": (lines_of(RECORDS) + '{"sequence": 1', {"bad_rows": "skip"}),
}


@pytest.mark.parametrize("cause", AMBIGUOUS)
def test_a_refusal_names_the_cause_and_an_option_settles_it(clean, saved, cause):
    content, options = AMBIGUOUS[cause]
    with pytest.raises(lc.InputError, match=cause):
        lc.analyze(saved(content))
    pd.testing.assert_frame_equal(figures(saved(content), **options), clean)
    if "bad_rows" in options:
        assert "1 row was skipped" in repr(lc.analyze(saved(content), **options))


REFUSED = {
    "line 3: a quote is not closed": 'sequence,key\n1,a\n2,"b\n3,c\n4,d\n',
    "too coarse": "sent\n" + "2026-03-24 10:00\n" * 30,
    "send or receive times": "seq,timestamp\n1,10\n3,30\n2,20\n",
    "spreadsheet's days": "sent\n46105.58333\n46105.58334\n",
    "cross midnight": "sent\n23:59:59.5\n00:00:00.5\n",
    "written out": "sequence\n1.23457E+18\n",
    "same kind": "sent\n1774360799000\n0\n",
    "several columns": "seq,seq\n1,2\n",
    "clocks changed": "sent\n2026-10-25 02:30:00 Europe/Berlin\n",
    "no column shows": "1,10\n2,20\n",
    "perhaps --sent event.eventTime": lines_of({"event": {"eventTime": row["sent"]}} for row in RECORDS),
    "not valid JSON near record": json.dumps(RECORDS, indent=2)[:-2] + ",]",
    "no rows": HEADER,
    "empty": "\n",
    "workbook": b"PK\x03\x04",
    "cannot be read": gzip.compress(CSV.encode())[:-30],
    "expands .* times": gzip.compress(b"sequence\n") + gzip.compress(b"1\n" * 10**6) * 100,
    "nested too deeply": '{"a":' * 20_000 + "1" + "}" * 20_000,
    "at most 10000 columns": json.dumps({f"a{n}": 1 for n in range(10_001)}),
    "at most 10000 runs": json.dumps({f"a:{n}.total": 1 for n in range(10_001)}),
    "2 million values": '{"a:1.offs": [' + "1," * 2_000_000 + "1]}",
    "at most 2 MB": "x" * 3_000_000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_refused(saved, cause):
    with pytest.raises(lc.InputError, match=cause):
        lc.analyze(saved(REFUSED[cause]))


def test_bad_arguments_are_refused(saved):
    for data, options, cause in [
        (saved(CSV), {"sent": "sennt"}, 'Did you mean "sent"'),
        (saved(CSV), {"since": "2030-01-01"}, "no message lies between"),
        (saved(CSV), {"time_unit": "weeks"}, "one of"),
        (saved(CSV), {"settings": {"seed": 2}}, "no effect on a log"),
        ("no-such-scheme://logs/a.csv", {}, "only from this machine"),
        (saved(CSV), {"encoding": "zlib"}, "no encoding"),
        ("/dev/urandom", {}, "binary"),
        ("absent.csv", {}, "no such file"),
        (42, {}, "not a int"),
    ]:
        with pytest.raises(lc.InputError, match=cause):
            lc.analyze(data, **options)


@pytest.mark.parametrize("write", [lines_of, lambda rows: pd.DataFrame(rows).to_csv(index=False)])
def test_a_row_for_each_step_does_not_pass_for_duplicates(clean, saved, write):
    rows = [row | {"msg": f"{step} m{row['sequence']}"} for row in RECORDS for step in ("100%_received", "acked")]
    log = saved(write(rows))
    with pytest.raises(lc.InputError, match="several rows that differ in msg"):
        lc.analyze(log)
    pd.testing.assert_frame_equal(figures(log, where={"msg": "100%_received *"}), clean)
    assert "8 rows were skipped as not matching" in repr(lc.analyze(log, where={"msg": "acked*"}))
    assert figures(log, where={"msg": "*"}).duplicates[0] == 9
    for pattern in ("1%", "acke_*", "' OR true --"):
        with pytest.raises(lc.InputError, match="no delivery matches"):
            lc.analyze(log, where={"msg": pattern})


def test_kinds_of_event_are_not_steps_of_a_delivery():
    events = pd.DataFrame({"sent": range(20), "type": ["created"] * 10 + ["paid"] * 10})
    twice = [*range(10)] * 2
    for frame in (events.assign(sequence=range(20), id=twice), events.assign(sequence=twice)):
        assert figures(frame).duplicates[0] == 0


def test_the_command_picks_rows_draws_and_sizes_a_buffer(cli, saved, tmp_path):
    saved(lines_of([{"data": "health check"}, *({"data": row | {"kind": "in"}} for row in RECORDS)]))
    done = cli("analyze", "log.txt", "--where", "data.kind=in", "--plot", "waits.svg")
    assert done.stdout.splitlines()[-1].split() == ["all", "250ms", "1", "message"]
    assert "Messages caught in order" in (tmp_path / "waits.svg").read_text()


def test_coarse_times_are_named(saved):
    log = lc.analyze(saved(respelled(lambda time: f"{time:%F %T}")), sent="sent")
    assert sum("too coarse" in caveat for caveat in log.caveats) == 2


def test_gzip_that_expands_hugely_is_judged_by_its_start(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"\n" * 10_000_000) * 100)
    with pytest.raises(lc.InputError, match=r"expands 1,0\d\d times"):
        lc.analyze(tmp_path / "log.gz")
