import pytest

from tests.primitives.drafts import TOTALS, as_written
from treadle_tools.building.drafts import Unfit, read_draft


def arguments(**properties):
    return {"input_schema": {"type": "object", "properties": {"table": {"type": "string"}, **properties}}}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"name": "totals-v1"}, "name: String should match"),
        ({"postconditions": []}, "postconditions: "),
        ({"input_schema": "{"}, "input_schema is not JSON"),
        ({"input_schema": {"type": "array"}}, '"type": "object"'),
        ({"output_schema": {"type": "table"}}, "output_schema is no JSON Schema"),
        ({"output_schema": {"$ref": "#/$defs/absent"}}, "leads to nothing"),
        ({"output_schema": {"description": "x" * 8000}}, "over 8,000 characters"),
        ({"example": "[" * 30 + "]" * 30}, "must be a JSON object"),
        ({"example": {"table": "other"}}, "example must give table as one of: secret_sales"),
        ({"example": {"table": ["secret_sales"]}}, "example must give table"),
        ({"tables": []}, "must take a table"),
        ({"tables": ["absent"]}, "must be a property"),
        (arguments(result={}), "cannot name an argument"),
        (arguments(by=True), "must be an object"),
    ],
)
def test_a_reply_that_could_not_be_run_is_told_why(change, said):
    with pytest.raises(Unfit, match=said):
        read_draft(as_written(TOTALS | change), None, ["secret_sales"])


def test_the_level_that_was_asked_for_holds_and_no_unknown_argument_is_allowed():
    contract = read_draft(as_written(TOTALS), "task", ["secret_sales"]).contract
    assert (contract.level, contract.input_schema["additionalProperties"]) == ("task", False)
