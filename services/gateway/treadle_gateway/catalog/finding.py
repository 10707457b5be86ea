"""Finds an entry that is the caller's own or is shared with them."""

from typing import TypeVar

from treadle_contracts.problems import not_found, unavailable
from treadle_contracts.queries import Query
from treadle_contracts.threads import THREAD_ID
from treadle_contracts.values import Page, Value
from treadle_gateway.http.caller import Caller

V = TypeVar("V", bound=Value)


async def visible(caller: Caller, noun: str, id: str, question: Query[Page[V]]) -> V:
    if THREAD_ID.fullmatch(id):
        # Asked first, since the fabric may take the entry between the two looks.
        waiting = await caller.gateway.ownership.is_waiting(caller.principal, id)
        if items := (await caller.gateway.service.ask(question)).items:
            return items[0]
        if waiting:
            raise unavailable(f"The {noun} is stored, and the fabric has not taken it yet")
    raise not_found(noun)
