"""Makes a Typer command of a coroutine, so that every client command connects, fails and prints JSON alike."""

from collections.abc import Awaitable, Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, Concatenate

from typer import Option

from treadle.cli import connection
from treadle.cli.output import Output
from treadle.sdk import Client

Work = Callable[Concatenate[Client, Output, ...], Awaitable[None]]

_AsJson = Annotated[bool, Option("--json", help="Print JSON, one object to a line.")]


def as_command(work: Work) -> Callable[..., None]:
    """Its parameters after the first two are the command's. One that is a dataclass is a group of options."""
    own = list(signature(work).parameters.values())[2:]
    groups: dict[str, Any] = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}

    def command(*, as_json: bool, **given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in signature(group).parameters})
        connection.run(lambda client: work(client, Output(as_json=as_json), **given))

    declared = [
        *(each for each in own if each.name not in groups),
        *(field for group in groups.values() for field in signature(group).parameters.values()),
        Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=_AsJson),
    ]
    command.__signature__ = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in declared])  # type: ignore[attr-defined]
    command.__doc__, command.__annotations__ = work.__doc__, {}
    return command
