"""HCL's grammar, against its specification's rules and against Python's own arithmetic."""

import random

import latecomer as lc
import pytest
from latecomer._importing.expressions import Evaluator
from latecomer._importing.fields import Unknown
from latecomer._importing.hcl import Parser

VARIABLES = {"n": 3.0, "grid": [[1.0, 2.0], [3.0, 4.0]], "a-b": {"for": "x"}}


def value_of(source):
    expression = Parser().parse(f"a = {source}\nb = 0\n", "main.tf").attributes["a"]
    return Evaluator(lambda _, name: VARIABLES[name]).value(expression, {})


VALUES = {
    "false ? 1 : true ? 2 : 3": 2,
    "true ? 1 : false ? 2 : 3": 1,
    "true || false && false": True,
    "1 < 2 == true": True,
    "!true == false": True,
    "1e3 + 2.5E-1": 1000.25,
    "(var.n\n  + 1 # one more\n)": 4,
    "var.grid.1.0": 3,
    "var.a-b.for": "x",
    "max(\n  var.grid[0]...\n)": 2,
    "[\n  1, // first\n  /* second */ 2,\n]": [1, 2],
    '{\n  a = 1\n  "b c" : 2, (var.n) = -3\n  if = null\n}': {"a": 1, "b c": 2, "3": -3, "if": None},
    "{\n  for i, row in var.grid :\n  i => row[1]\n  if i > 0\n}": {"1": 4},
    r'"a\"\\\t\u00e9\U0001F600 # $x 5% $${y} %%{z}"': 'a"\\\té\U0001f600 # $x 5% ${y} %{z}',
    '"${ upper("n${var.n}") } // ${{ a = "}" }.a}"': "N3 // }",
    '"${var.n}"': 3,
    '<<-END\n"one {\nEND not yet\n  END': '"one {\nEND not yet\n',
}


@pytest.mark.parametrize("source", VALUES)
def test_an_expression_has_its_value(source):
    assert value_of(source) == VALUES[source]


@pytest.mark.parametrize(
    "source",
    [
        "var.grid[*].id",
        "var.grid.*.id[0]",
        'provider::google::name_from_id("x")',
        '"%{ if var.n == "3" }a%{ else }b%{ endif }"',
        '"%{~ for k, v in var.grid ~}${v}%{ endfor }"',
        '"a ${~ var.n ~} b"',
        "{ for x in [1] : x => x... }",
        "<<E\n${var.n}\nE",
    ],
)
def test_what_is_not_evaluated_is_still_read(source):
    assert isinstance(value_of(source), Unknown)


def test_arithmetic_groups_as_python_does():
    chance = random.Random(1)

    def expression(depth):
        if depth == 0:
            return str(chance.randint(1, 9))
        form = chance.choice(["{} + {}", "{} - {}", "{} * {}", "{} / 4 * {}", "({} - {})", "-{} * ({})"])
        return form.format(expression(depth - 1), expression(chance.randrange(depth)))

    for source in (expression(4) for _ in range(200)):
        assert value_of(source) == eval(source), source


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = 1 b = 2", ":1: .*new line"),
        ("a = 1 +\n", ":2: .*expected a value"),
        ("a = 1\n+ 2", ":2: .*expected a name"),
        ("a = 1,5", "new line"),
        ('a = "x\nb = "y"', ":1: .*quote is not closed"),
        (r'a = "C:\data"', "bad escape"),
        ("a = “x”", "straight double quotes"),
        ('r "x" {\n  a = 1\n', "block is not closed"),
        ("a = [1 2]", "expected ]"),
        ("a = { b = 1 c = 2 }", "comma or a new line"),
        ("a = <<E\nx\n", "heredoc is not closed"),
        ('a = "${1"', "expected }"),
        ("a = " + '"${' * 100, "nested deeper"),
        ("a {" * 100, "nested deeper"),
    ],
)
def test_a_syntax_error_names_its_line_and_cause(text, cause):
    with pytest.raises(lc.InputError, match=cause):
        Parser().parse(text, "main.tf")
