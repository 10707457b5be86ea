"""The taxonomy: which failure mode each recorded mishap is, and how an observation words it."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from treadle_contracts.conversations.events import ToolCallFinished, TurnError
from treadle_contracts.observations import FailureMode
from treadle_contracts.tools import Err, Hint, Ok

WORDINGS: Mapping[FailureMode, str] = MappingProxyType(
    {
        "malformed_call": "Calls of {tool} were turned down before they ran: unknown, unreadable or out of turn.",
        "invalid_arguments": "{tool} was given arguments that did not fit. Check names and types first.",
        "missing_data": "{tool} needed data that had not been loaded or fetched.",
        "ambiguous_reference": "A name given to {tool} matched several things. Settle which is meant.",
        "empty_result": "{tool} matched nothing. Check how the values in a filter are spelt.",
        "partial_result": "{tool} could give only part of what was asked for.",
        "join_mismatch": "A join in {tool} left keys unmatched. Compare the keys of the tables first.",
        "join_fan_out": "A join in {tool} multiplied rows. Check that the key is unique on one side.",
        "poor_data": "{tool} found missing, odd or inconsistent values in the data.",
        "stale_data": "{tool} read a snapshot that was out of date. Refresh it first.",
        "tool_failure": "{tool} was unavailable or broke down.",
        "resource_limit": "{tool} ran into a limit of time or size. Ask it for less at once.",
        "model_failure": "Turns ended because the model call failed.",
        "budget_exhausted": "Turns ran out of steps or budget before there was an answer.",
        "forbidden_action": "{tool} was called where it is not allowed.",
        "unwanted_action": "The user {verb} a call of {tool}.",
        "failed_check": "Answers failed the {check} check.",
        "wrong_answer": "The user rated answers down and gave no reason.",
    }
)
# `truncated` is left out, since a sample of a long result is what an ordinary query gives.
_OF_CODE: Mapping[str, FailureMode] = MappingProxyType(
    {
        "schema": "invalid_arguments",
        "fetch": "missing_data",
        "ambiguous": "ambiguous_reference",
        "no_match": "empty_result",
        **dict.fromkeys(("incomplete", "partial", "files_left_out", "excel_limit"), "partial_result"),
        "unmatched_keys": "join_mismatch",
        "multiplied_rows": "join_fan_out",
        **dict.fromkeys(("data_quality", "geo_incoherence", "replaced_values"), "poor_data"),
        "stale": "stale_data",
        **dict.fromkeys(("unavailable", "internal", "outcome_unknown"), "tool_failure"),
        **dict.fromkeys(("timeout", "limit"), "resource_limit"),
        "denied": "forbidden_action",
    }
)


def of_call(finished: ToolCallFinished) -> Iterator[FailureMode]:
    match finished.result:
        case Hint() if not finished.ran:
            yield "malformed_call"
        case Hint(hint_kind=code) | Err(err_kind=code) if code in _OF_CODE:
            yield _OF_CODE[code]
        case Ok(warnings=warnings):
            yield from dict.fromkeys(_OF_CODE[warning.code] for warning in warnings if warning.code in _OF_CODE)


def of_turn(error: TurnError) -> FailureMode | None:
    """None if an earlier event of the turn has told of the cause already."""
    if error.kind == "budget_exceeded":
        return "budget_exhausted"
    return "model_failure" if error.kind in {"llm_failure", "internal"} and error.code != "invalid_answer" else None


def of_policy(declared: str) -> FailureMode:
    """A policy may name any failure mode, and not only the taxonomy's."""
    return next((mode for mode in WORDINGS if mode == declared), "forbidden_action")
