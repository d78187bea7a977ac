"""The cases of refusals.py: bad and oversized inputs, and jobs that must work under the same cap."""

import gzip
import json
import random
import shlex
from dataclasses import dataclass, field

LOG = "sequence,sent,received\n" + "".join(f"{n ^ 1},{(n ^ 1) / 50},{n / 50 + 0.1}\n" for n in range(400))
COMMON_FILES = {
    "s.toml": "messages = 50\n",
    "log.csv": LOG,
    "sub.yaml": "name: projects/p/subscriptions/s\ntopic: projects/p/topics/t\n",
    "folder/notes.txt": "nothing here\n",
}
JUNK = random.Random(1).randbytes(200_000)
RESOURCE = 'resource "google_pubsub_subscription" "s{}" {{\n  topic = "t"\n  {}\n}}\n'.format


@dataclass
class Case:
    """A command, what it must say, the same thing in Python, and the files that it needs."""

    name: str
    command: str
    cause: str
    call: str = ""
    files: dict = field(default_factory=dict)

    @property
    def words(self):
        """The command's arguments."""
        return shlex.split(self.command)


def setting(cause, *assignments, preset="s.toml"):
    """Run with these PATH=VALUE."""
    sets = " ".join(f"--set {shlex.quote(each)}" for each in assignments)
    values = dict(each.split("=", 1) for each in assignments)
    call = f"lc.run(lc.load({preset!r}).set({values!r}))"
    return Case("set " + " ".join(assignments)[:40], f"run {preset} {sets}", cause, call)


def reader(kind, command, function):
    """Return a maker of cases in which a command reads one file."""

    def case(name, content, cause, **more):
        return Case(f"{kind}: {name}", f"{command} f", cause, f"lc.{function}('f')", {"f": content, **more})

    return case


scenario, log = reader("scenario", "run", "run"), reader("log", "analyze", "analyze")
imported, saved = reader("import", "import", "import_config"), reader("rerun", "rerun", "rerun")


def lines(line, count):
    """Return a maker of numbered lines, in which {0} is the number and {1} the next."""
    return lambda: "".join(line.format(n, n + 1) for n in range(count))


def bomb(start, filler):
    """Return a maker of a gzip file that expands to 2 GB."""
    return lambda: gzip.compress(start) + gzip.compress(filler * (10**7 // len(filler))) * 200


def doubling(first, step):
    """Return Terraform whose locals double 40 times."""
    steps = "".join(f"a{n + 1} = {step.replace('A', f'local.a{n}')}\n" for n in range(40))
    return f"locals {{\na0 = {first}\n{steps}}}\n" + RESOURCE(0, "filter = local.a40")


CYCLE = '[consumer]\npublish_to = "topic"\n'
SETTINGS = [
    *(setting("messages", f"messages={count}") for count in ("1e11", "-1", "1.5", "9" * 30, "nan")),
    *(setting("duration", f"duration={time}") for time in ("4000d", "-1s", "10", "1e400s", "unlimited")),
    *(setting("rate", f"publisher.rate={rate}") for rate in ("1e9", "-5", "inf", "1,5", "5/0s")),
    setting("billion|messages", "duration=3000d", "publisher.rate=1e6"),
    setting("load_factor|rate", "load_factor=1e30"),
    setting("spike|rate", "publisher.spike.factor=1e30"),
    *(
        setting(path.rpartition(".")[2], f"{path}=1e12")
        for path in (
            *("publisher.count", "publisher.keys", "publisher.backlog", "publisher.tenants", "publisher.burst.size"),
            *("consumer.instances", "consumer.concurrency", "subscription.count", "topic.forwarders.min"),
        )
    ),
    setting("partitions", "topic.partitions=1e9", preset="kafka"),
    setting("member|concurrency", "consumer.instances=100000", "consumer.concurrency=100000", preset="kafka"),
    setting("partitions|publisher", "publisher.count=100000", "topic.partitions=100000", preset="kafka"),
    setting("keys", "publisher.keys=1e7", "subscription.count=1000"),
    setting("instances", "consumer.instances=100000", "subscription.count=10000"),
    setting("concurrency", "consumer.concurrency=0"),
    setting("nack_probability", "consumer.nack_probability=2"),
    setting("ack_deadline", "subscription.ack_deadline=0s"),
    setting("sigma|service_time", "consumer.service_time.sigma=1e9"),
    setting("seed", "seed=-1"),
    setting("unknown setting", "publisher." + "a." * 20_000 + "b=1"),
    setting("nest|duration", "consumer.service_time=" + "{a=" * 5000),
    setting("no.* time", "consumer.nack_probability=1", preset="ideal"),
]
SCENARIOS = [
    scenario("41 MB", lambda: "#" * 41_000_000, "40 MB"),
    scenario("late syntax error", lambda: lines("a{} = 1\n", 690_000)() + "]", "TOML|limit"),
    scenario("690,000 settings", lines("a{} = 1\n", 690_000), "unknown|limit"),
    scenario("8 million values", lambda: "a = [" + "1," * 7_900_000 + "]", "unknown|limit"),
    scenario("3 million values", lambda: "a = [" + "1," * 3_000_000 + "]", "unknown"),
    scenario("39 MB of text", lambda: 'a = "' + "x" * 39_000_000 + '"', "unknown"),
    scenario("5 million tables", lambda: "a = [" + "{}," * 5_000_000 + "]", "unknown|limit"),
    scenario("500,000 headers", lines("[a{}.b]\n", 500_000), "unknown|limit"),
    scenario("a million consumers", lambda: "[[consumer]]\n" * 1_000_000, "limit"),
    scenario("10,000 consumers, one bad", lambda: lines('[[consumer]]\nname = "c{}"\n', 9999)() + "x = 1", "unknown"),
    scenario("3 million empty lines", lambda: "\n" * 3_000_000, "empty"),
    scenario("deep arrays", "a = " + "[" * 500_000, "nest"),
    scenario("deep keys", "a." * 500_000 + "a = 1", "nest"),
    scenario("deep header", "[" + "a." * 500 + "a]", "nest"),
    scenario("extends itself", 'extends = "f"', "extend itself"),
    scenario("extends in a cycle", 'extends = "g"', "extend itself", g='extends = "f"'),
    scenario("large, extends itself", lambda: 'extends = "f"\na = [' + "1," * 900_000 + "]", "extend itself|limit"),
    scenario("extends 20 deep", 'extends = "0"', "deep", **{str(n): f'extends = "{n + 1}"' for n in range(20)}),
    scenario("extends a folder", 'extends = "folder"', "directory"),
    scenario("extends a device", 'extends = "/dev/zero"', "40 MB"),
    scenario("a loop of no time", 'extends = "ideal"\n' + CYCLE, "no.* time"),
    scenario("junk", JUNK, "not valid TOML"),
    scenario("UTF-16", "seed = 2\n".encode("utf-16"), "UTF-8"),
    scenario("a later format", "format = 99", "upgrade"),
]
LOGS = [
    log("junk", JUNK, "binary"),
    log("empty", "", "empty"),
    log("a workbook", b"PK\x03\x04" + JUNK, "workbook"),
    log("broken Parquet", b"PAR1" + JUNK + b"PAR1", "cannot be read"),
    log("cut-off gzip", gzip.compress(LOG.encode())[:-30], "cannot be read"),
    log("gzip of zeros", bomb(b"", b"\0"), "expands"),
    log("gzip of empty lines", bomb(b"sequence\n1\n", b"\n"), "expands"),
    log("gzip of a billion rows", bomb(b"sequence\n", b"1\n"), "expands"),
    log("gzip of one JSON string", bomb(b'{"sequence": "', b"x"), "expands"),
    log("a 50 MB line", lambda: "sequence\n" + "1" * 50_000_000, "2 MB"),
    log("a 50 MB JSON object", lambda: '{"sequence": "' + "1" * 50_000_000 + '"}', "MB|size"),
    log("50,000 columns", "a," * 50_000 + "\n", "columns"),
    log("100 wide titles", lambda: ("ab,c;d|e\t" * 9000 + "\n") * 100, "column"),
    log("300,000 JSON members", lambda: json.dumps({f"a{n}": 1 for n in range(300_000)}), "column"),
    log("deep JSON", '{"a":' * 200_000 + "1" + "}" * 200_000, "nest"),
    log("deep JSON in a cell", "a,data\n1," + "[" * 100_000 + "\n", "no column"),
    log("an unclosed quote", lambda: 'sequence,key\n1,"a\n' + "2,b\n" * 2_000_000, "quote"),
    log("a late bad cell", lambda: "sequence\n" + lines("{}\n", 1_000_000)() + "x\n", "row 1000001"),
    log("a late bad line of JSON", lambda: lines('{{"sequence": {}}}\n', 300_000)() + "x\n", "line 300001"),
    log("20,000 runs", lambda: "sequence,run\n" + lines("1,{}\n", 20_000)(), "10000 runs"),
    log("20,000 rows of counts", "received,reordered\n" + "10,1\n" * 20_000, "10000 rows"),
    log("counts that cannot be", "received,reordered\n10,11\n", "cannot count"),
    log("a 40-digit number", "sequence\n" + "9" * 40, "36 digits"),
    log("numbers 10^30 apart", f"sequence\n1\n{10**30}\n", "range"),
    log("an exponent", "sent\n1e999999999\n", "time"),
    log("the year 9999", "sent\n9999-01-01T00:00:00Z\n", "time"),
    log("a 25 MB dump", lambda: '{"a:1.total": 1, "a:1.hist": "' + "." * 25_000_000 + '"}', "20 MB"),
    log("a dump of 9 million values", lambda: '{"a:1.offs": [' + "1," * 9_000_000 + "1]}", "2 million"),
    log("a dump of 500,000 runs", lambda: "{" + lines('"a:{}.total": 1,', 500_000)() + '"a": 1}', "runs"),
    log("a deep dump", '{"a:1.offs": ' + "[" * 100_000, "nested"),
    Case("log: an endless device", "analyze /dev/urandom", "binary", "lc.analyze('/dev/urandom')"),
    Case("log: a folder of other things", "analyze folder", "no column", "lc.analyze('folder')"),
    Case("log: absent", "analyze 'none*.csv'", "no such file", "lc.analyze('none*.csv')"),
    Case("log: --first", "analyze log.csv --first 1e40", "first", "lc.analyze('log.csv', first=10**40)"),
    Case("log: --encoding", "analyze log.csv --encoding zlib", "encoding", "lc.analyze('log.csv', encoding='zlib')"),
    Case("log: --where", "analyze log.csv --where sequence=x", "matches", "lc.analyze('log.csv', where=[1])"),
    Case("log: --time-zone", "analyze f --time-zone ../x", "zone", "", {"f": "sent\n2026-01-01 10:00:00\n"}),
]
IMPORTS = [
    imported("junk", JUNK, "UTF-8"),
    imported("11 MB", lambda: "a: 1\n" * 2_200_000, "10 MB"),
    imported("9 MB of YAML values", lambda: "- 1\n" * 2_250_000, "values"),
    imported("9 MB of YAML documents", lambda: "---\n" * 2_250_000, "values"),
    imported("9 MB of comments", lambda: "#\n" * 4_500_000, "empty"),
    imported("9 MB of JSON values", lambda: "[" + "1," * 4_500_000 + "1]", "values"),
    imported("9 MB of JSON members", lambda: "{" + lines('"{}":1,', 800_000)() + '"a":1}', "values"),
    imported("deep YAML", "a: " + "[" * 1_000_000, "nest"),
    imported("deep JSON", "[" * 100_000, "nest"),
    imported("YAML aliases", lambda: "a0: &a0 [x]\n" + lines("a{1}: &a{1} [*a{0}, *a{0}]\n", 60)(), "expands"),
    imported("11,000 subscriptions", lines("---\nname: projects/p/subscriptions/s{}\ntopic: t\n", 11_000), "10,000"),
    imported(
        "1 MB of Terraform, late error", lambda: "".join(RESOURCE(n, "a = 1") for n in range(14_000)) + "}", "valid"
    ),
    imported("9 MB of Terraform", lines("a{} = 1\n", 800_000), "limit"),
    imported("deep Terraform", "a = " + "[" * 900_000, "nest"),
    imported("a long Terraform sum", "a = " + "1+" * 200_000 + "1", "nest"),
    imported("Terraform locals", doubling("[1]", "[A, A]"), "expands"),
    imported("Terraform text", doubling('"xxxxxxxx"', '"${A}${A}"'), "expands"),
    imported("Terraform loops", RESOURCE(0, "a = " + "[for x in [1, 2, 3, 4] : " * 20 + "x" + "]" * 20), "expands"),
    imported("Terraform count", RESOURCE(0, "count = 1e15"), "expands"),
    imported("a billion instances", "runtime: go\nmanual_scaling: {instances: 1000000000}", "instances"),
    Case("import: a folder", "import folder", "no Terraform", "lc.import_config('folder')"),
    Case("import: an endless device", "import /dev/zero", "10 MB", "lc.import_config('/dev/zero')"),
]


def study(name, options, cause, arguments=""):
    """Make a case of a command that takes a scenario."""
    command, _, rest = options.partition(" ")
    call = f"lc.{command}('s.toml', {arguments})" if arguments else ""
    return Case(f"{command}: {name}", f"{command} s.toml {rest}", cause, call)


RATE = "publisher.rate"
WIDE = {RATE: "1..9:2000", "load_factor": "1..2:2000", "publisher.size": "1..9:2000"}
LONG_TRACE = "lc.run(lc.load('ideal').set({'messages': 10**9}), trace=True)"
TARGET = "reordered_pct<=1"
STUDIES = [
    study("a billion replications", "run --replications 1e9", "replications|runs", "replications=10**9"),
    study("no replications", "run --replications 0", "replications", "replications=0"),
    study("a million threads", "run --threads 1000000", "threads", "threads=10**6"),
    study("negative threads", "run --threads -1", "threads", "threads=-1"),
    study("a long trace", "run --set messages=1e9 --trace t.csv", "trace"),
    Case("run: a long trace from Python", "run s.toml --set duration=3000d --show trace", "trace", LONG_TRACE),
    study("precision", "run --precision reordered_pct=-1", "precision|margin", "precision={'reordered_pct': -1}"),
    study("a billion values", f"sweep --vary {RATE}=1..9:1000000000", "points", f"{{'{RATE}': range(1, 10**9)}}"),
    study("a wide grid", "sweep" + "".join(f" --vary {k}={v}" for k, v in WIDE.items()), "points", repr(WIDE)),
    study("a late bad value", f"sweep --vary {RATE}=1..100000200:900000 --replications 1", "rate"),
    study("a large sample", f"sweep --vary {RATE}=1..9 --sample sobol --points 1e12", "1000000"),
    study("logarithm of 0", f"sweep --vary {RATE}=0..9:3:log", "log|rate", f"{{'{RATE}': '0..9:3:log'}}"),
    study(
        "junk as the store", f"sweep --vary {RATE}=1 --store log.csv", "store", f"{{'{RATE}': [1]}}, store='log.csv'"
    ),
    study("an absent variant", "compare --with none.toml", "neither", "{'other': 'none.toml'}"),
    study("many replications", "compare --with seed=2 --replications 900000", "runs|seed"),
    study("a bad target", f"solve --for {RATE} --target 'reordered_pct<<'", "target|number", f"'{RATE}', 'x<<'"),
    study("an unknown figure", f"solve --for {RATE} --target 'x<=1'", "figure", f"'{RATE}', 'x<=1'"),
    study("an endless range", f"solve --for {RATE}=1..1e300 --target '{TARGET}'", "rate"),
    study("a billion samples", "sensitivity --samples 1000000000", "samples|runs", "samples=10**9"),
    study("junk as data", "calibrate --data s.toml --out o.toml", "no column", "'s.toml'"),
    study("an unknown setting", "calibrate --data log.csv --fit x.y --out o.toml", "x.y", "'log.csv', fit=['x.y']"),
    saved("junk", JUNK, "result|report"),
    saved("deep JSON", '{"a":' * 200_000, "result|report|nest"),
    Case("rerun: an endless device", "rerun /dev/zero", "limit|MB|result", "lc.rerun('/dev/zero')"),
    Case("presets: unknown", "presets --show x", "no preset", "lc.load('x')"),
    Case("an unknown command", "simulate", "unknown command"),
    Case("an unknown option", "run s.toml --fast", "not expected"),
    *(
        Case(f"probe: {option}", f"probe kafka --endpoint ENDPOINT --{option} 1e12", "most|limit|" + option)
        for option in ("rate", "messages", "consumers", "keys", "partitions")
    ),
]
# Each of these would take minutes if it started.
LONG = "s.toml --set messages=1e7"
OUTPUTS = {
    f"run {LONG} --trace": "s.toml",
    f"run {LONG} --report": "s.toml",
    f"sweep {LONG} --vary {RATE}=1,2 --store": "s.toml",
    f"sweep {LONG} --vary {RATE}=1,2 --plot": "s.toml",
    "compare ideal --set messages=1e7 --with s.toml --report": "s.toml",
    f"solve {LONG} --for {RATE} --target '{TARGET}' --report": "s.toml",
    f"sensitivity {LONG} --store": "s.toml",
    "calibrate s.toml --data log.csv --out": "log.csv",
    "calibrate s.toml --data 'l*.csv' --out": "log.csv",
    "analyze 'l*.csv' --replay-out": "log.csv",
    "analyze log.csv --plot": "log.csv",
    "import sub.yaml --out": "sub.yaml",
    "probe kafka --endpoint ENDPOINT --out": "log.csv",
}
PLACES = [
    Case(f"{command.split()[0]} {command.split()[-1]}: {name}", f"{command} {path}", cause)
    for command, source in OUTPUTS.items()
    for name, path, cause in (
        ("over an input", f"folder/../{source}", "input|exists|must end"),
        ("a folder", "folder", "no file|exists|folder|must end|.csv"),
        ("in no folder", "none/out." + ("png" if "--plot" in command else "csv"), "folder"),
    )
] + [
    Case("run --report: a long name", f"run {LONG} --report {'x' * 300}", "too long"),
    Case("run --trace: a full disk", "run s.toml --trace /dev/full", "space", "lc.load('s.toml').save('/dev/full')"),
    Case("save: a folder", "explain folder", "directory", "lc.load('s.toml').save('folder')"),
]
REFUSALS = SETTINGS + SCENARIOS + LOGS + IMPORTS + STUDIES + PLACES


def endless(name, text, diagnosis):
    """Make a case that must end with its results so far."""
    return Case(f"endless: {name}", "run f", rf"(?s)published.*note:.*({diagnosis})", files={"f": text})


FAILING = "messages = 100\n[consumer]\nnack_probability = 1\n"
JOBS = [
    Case("job: run", "run pubsub-push --trace t.csv", "reordered_pct"),
    Case("job: sweep", f"sweep pubsub-push --vary {RATE}=1,10,100", "reordered_pct"),
    Case("job: sweep on 64 threads", f"sweep pubsub-push --vary {RATE}=1..100:20 --threads 64", "reordered_pct"),
    Case("job: plot and report", f"sweep s.toml --vary {RATE}=1,10 --plot p.png --report r.html", "reordered_pct"),
    Case("job: compare", "compare s.toml --with topic.broker=kafka", "verdict"),
    Case("job: solve", f"solve s.toml --for {RATE} --target '{TARGET}' --replications 5", RATE),
    Case("job: sensitivity", "sensitivity s.toml --replications 2", "effect"),
    Case("job: analyze", "analyze log.csv --plot p.png", "Reorder buffer"),
    Case("job: a million rows", "analyze f", "lost +0", files={"f": lambda: "seq\n" + lines("{}\n", 10**6)()}),
    Case("job: JSON", "analyze f", "lost +0", files={"f": lines('{{"seq": {}}}\n', 10**5)}),
    Case("job: numbers near 2^64", "analyze f", "published +3\n", files={"f": f"seq\n{2**64 - 1}\n{2**64 - 3}\n"}),
    Case(
        "job: a hole of 2^63",
        'analyze f --set \'metrics=["rfc4737","rfc5236"]\' --set consumer.handlers=resequence',
        "reordered_pct",
        files={"f": "seq,sent,received\n" + "".join(f"{n + n % 2 * 2**62},{n},{n}\n" for n in range(1000))},
    ),
    Case("job: import", "import sub.yaml", "REQUIRED"),
    Case("job: Terraform", "import f", "s499", files={"f": "".join(RESOURCE(n, "") for n in range(500))}),
    *(
        endless(f"{preset} always fails", f'extends = "{preset}"\n{FAILING}', "fail|retention|limit")
        for preset in ("pubsub-push", "pubsub-streaming-pull", "kafka", "rabbitmq", "sqs", "sqs-fifo", "kinesis")
    ),
    endless("outlasts its deadline", 'messages = 100\n[consumer]\nservice_time = "20s"\n', "fail|deadline"),
    endless("a cycle of topics", "messages = 100\n" + CYCLE, "republished"),
    endless(
        "a cycle that doubles", 'messages = 10\nmemory_limit = "100MB"\n[subscription]\ncount = 2\n' + CYCLE, "memory"
    ),
    endless(
        "an unbounded backlog",
        'duration = "1d"\n[publisher]\nrate = 100000\n[consumer]\nconcurrency = 1\nservice_time = "1s"\n',
        "memory",
    ),
]
