"""Makes a tool of a typed function. The `treadle` package exports these, and docs/custom-tools.md is their manual."""

import inspect
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel, Field, PydanticUserError, create_model

from treadle_contracts.progress import Display, Unwatched

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class Context:
    """Given to a parameter of this type, which no model sees. The defaults let a unit test make one."""

    key: str = ""
    """The same each time that this call is run, and for no other call."""
    tenant: str = ""
    user: str = ""
    display: Display = field(default_factory=Unwatched)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The calling tenant's values of those that the tool declares."""
    stopped: threading.Event = field(default_factory=threading.Event)
    """Set once nobody waits for the result. A thread cannot be cancelled, so a long sync function should look."""


@dataclass(frozen=True, kw_only=True, eq=False)
class CustomTool(Generic[P, R]):
    """It can still be called as the function that it was."""

    function: Callable[P, R]
    name: str
    description: str
    arguments: type[BaseModel]
    """Its fields' aliases are the parameters' names, so those may be any that Python allows."""
    context_parameters: tuple[str, ...]
    idempotent: bool
    secrets: tuple[str, ...]
    timeout_seconds: float | None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def keywords(self, arguments: BaseModel, context: Context) -> dict[str, Any]:
        given = {str(self.arguments.model_fields[name].alias): value for name, value in arguments}
        return given | dict.fromkeys(self.context_parameters, context)


def tool(
    *, idempotent: bool, name: str | None = None, secrets: Iterable[str] = (), timeout_seconds: float | None = None
) -> Callable[[Callable[P, R]], CustomTool[P, R]]:
    """The signature gives the tool's schema, and the docstring its description.

    A call that a crash interrupts is run again if the tool is `idempotent`, and otherwise ends as `outcome_unknown`.
    """
    needed = (secrets,) if isinstance(secrets, str) else tuple(secrets)

    def declare(function: Callable[P, R]) -> CustomTool[P, R]:
        named = name or function.__name__
        if mistake := _mistake(function, named, idempotent, needed, timeout_seconds):
            raise TypeError(f"The tool {named} {mistake}.")
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        contexts = tuple(each for each in parameters if hints.get(each) in (Context, Context | None))
        return CustomTool(
            function=function,
            name=named,
            description=inspect.getdoc(function) or "",
            arguments=_arguments(named, [each for each in parameters.values() if each.name not in contexts], hints),
            context_parameters=contexts,
            idempotent=idempotent,
            secrets=needed,
            timeout_seconds=timeout_seconds,
        )

    return declare


def _mistake(
    function: Callable[..., object], name: str, idempotent: object, secrets: Iterable[str], seconds: float | None
) -> str | None:
    if not re.fullmatch(r"(?!mcp_)[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        return "needs a name of up to 64 ASCII letters, digits, _ or -, which starts with no digit, - or mcp_"
    if not inspect.getdoc(function):
        return "needs a docstring, which tells a model what it does"
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return "must return its result, and not yield it"
    if not isinstance(idempotent, bool):
        return "needs idempotent=True or idempotent=False"
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", secret) for secret in secrets):
        return "needs its secrets' names, which hold only letters, digits and _"
    if seconds is not None and not seconds > 0:
        return "needs timeout_seconds above 0"
    return None


def _arguments(name: str, parameters: Iterable[inspect.Parameter], hints: Mapping[str, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"The tool {name} is given its arguments by name, so it cannot take {parameter}.")
        if parameter.name not in hints:
            raise TypeError(f"The tool {name} needs a type for its parameter {parameter.name}.")
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"argument_{index}"] = (Annotated[hints[parameter.name], Field(alias=parameter.name)], default)
    try:
        model: type[BaseModel] = create_model(name, **fields)
        model.model_json_schema()
    except PydanticUserError as error:
        reason = error.message.partition(". ")[0]
        raise TypeError(f"The tool {name} has a parameter whose type JSON cannot carry. {reason}.") from None
    return model
