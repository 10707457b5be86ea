"""What a scripted model writes."""

import json

from treadle.testing import Reply

TEXT = {"type": "string"}
CODE = (
    "def run(table, column, by='region'):\n    return table.groupby(by)[column].sum().rename('total').reset_index()\n"
)
TESTS = """
def test_adds_up():
    assert run(pd.DataFrame({"region": ["a", "a"], "n": [1, 2]}), "n").total.tolist() == [3]

def test_needs_the_column():
    try:
        run(table=pd.DataFrame({"region": []}), column="n")
    except PreconditionFailed:
        return
    assert False
"""
TOTALS = {
    "name": "group_totals",
    "description": "Add up a numeric column for each group of a table.",
    "level": "operation",
    "input_schema": {
        "type": "object",
        "properties": {"table": TEXT, "column": TEXT, "by": TEXT},
        "required": ["table", "column"],
    },
    "tables": ["table"],
    "code": CODE,
    "output_schema": {"type": "array", "items": {"required": ["total"], "properties": {"total": {"type": "number"}}}},
    "preconditions": ["column in table.columns", "by in table.columns"],
    "postconditions": ["result.total.sum() == table[column].sum()"],
    "test_code": TESTS,
    "example": {"table": "secret_sales", "column": "units"},
}
FAHRENHEIT = TOTALS | {
    "name": "to_fahrenheit",
    "description": "Convert a temperature from Celsius.",
    "input_schema": {"type": "object", "properties": {"celsius": {"type": "number"}}, "required": ["celsius"]},
    "tables": [],
    "code": "def run(celsius):\n    return {'degrees': np.float32(celsius * 1.8 + 32)}\n",
    "output_schema": {"type": "object"},
    "preconditions": ["celsius >= -273.15"],
    "postconditions": ["result['degrees'] >= -460"],
    "test_code": "def test_boils():\n    assert run(100) == {'degrees': 212}\n",
    "example": {"celsius": 0},
}


def as_written(draft):
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in draft.items()}


def written(draft, **options):
    return Reply(json.dumps(as_written(draft)), **options)


def reviewed(verdict="sound"):
    return Reply(json.dumps({"findings": [], "summary": "Read it.", "verdict": verdict}))


def prompt_of(request):
    return json.loads(request["messages"][-1]["content"])
