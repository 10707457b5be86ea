"""Wires primitives into the tools service."""

from treadle_contracts.primitives.events import OfferPrimitive
from treadle_contracts.primitives.views import GetPrimitive, ListPrimitives
from treadle_runtime.database import Database
from treadle_runtime.owner import Owner
from treadle_runtime.service import Service
from treadle_tools.primitives.roster import Roster
from treadle_tools.primitives.rules import PRIMITIVE
from treadle_tools.primitives.running import Runner
from treadle_tools.primitives.source import PrimitiveTools

OFFERING_SLOTS = 8


def host_primitives(service: Service, database: Database, owner: Owner, runner: Runner) -> PrimitiveTools:
    roster = Roster(service, database, owner.host(PRIMITIVE))
    primitives = PrimitiveTools(service, roster, runner)
    service.answer(GetPrimitive, roster.get)
    service.answer(ListPrimitives, roster.list)
    service.execute(OfferPrimitive, primitives.follow, slots=OFFERING_SLOTS)
    service.upkeep(primitives.renew)
    return primitives
