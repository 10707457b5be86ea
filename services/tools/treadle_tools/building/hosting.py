"""Wires the building of tools into the tools service."""

from typing import Any

from treadle_contracts.primitives.views import GetCandidate
from treadle_runtime.owner import Owner
from treadle_runtime.tools import Tool
from treadle_tools.building.briefing import Briefing
from treadle_tools.building.candidates import Candidates
from treadle_tools.building.registering import Registrar
from treadle_tools.building.reviewing import CodeReviewer
from treadle_tools.building.rules import CANDIDATE
from treadle_tools.building.writing import Writer
from treadle_tools.primitives.source import PrimitiveTools
from treadle_tools.profiling.tool import Profiler


def host_building(owner: Owner, primitives: PrimitiveTools, profiler: Profiler) -> tuple[Tool[Any], ...]:
    service, runner, candidates = primitives.service, primitives.runner, Candidates(owner.host(CANDIDATE))
    service.answer(GetCandidate, candidates.get)
    writer = Writer(
        briefing=Briefing(profiler, primitives),
        runner=runner,
        candidates=candidates,
        steps=service.settings.tool_build_steps,
        budget_usd=service.settings.tool_build_budget_usd,
    )
    return writer.tool(), CodeReviewer(runner, candidates).tool(), Registrar(primitives, candidates).tool()
