"""Typed, read-only questions that one service asks another."""

from typing import ClassVar, Generic, TypeVar

from treadle_contracts.identity import Principal
from treadle_contracts.problems import Problem
from treadle_contracts.values import Value

A = TypeVar("A", bound=Value)


class Query(Value, Generic[A]):
    """A subclass names the service that answers it, and gives the type of its answer as the parameter."""

    service: ClassVar[str]
    name: ClassVar[str]

    principal: Principal

    @classmethod
    def reply_type(cls) -> "type[Reply[A]]":
        answer = cls.__mro__[1].__pydantic_generic_metadata__["args"]  # type: ignore[attr-defined]
        return Reply.__class_getitem__(answer)  # type: ignore[return-value]


class Pong(Value):
    pass


class Ping(Query[Pong]):
    """Every service answers it once it is at work."""

    name = "ping"


class Reply(Value, Generic[A]):
    answer: A | None = None
    problem: Problem | None = None
