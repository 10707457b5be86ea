"""What the catalog tells a turn: about its own tables, and about others that are near to its message in meaning."""

from treadle_contracts.knowledge import Recall, Recollection
from treadle_fabric.catalog.reading import Catalog
from treadle_fabric.catalog.temperature import COOL
from treadle_fabric.catalog.tiers import Candidate, within
from treadle_fabric.index import CannotEmbed

FLOOR = 0.3
"""With the default model, a message about something else scores under this."""
MAX_OTHERS = 5
_SEARCHED = 20
"""Files, documents and cold datasets are among them, and are passed over."""


async def advise(catalog: Catalog, query: Recall) -> Recollection:
    """It waits for no projection. They lag by a second at most, and a route that changes an entry catches them up."""
    scores, warning = dict[str, float](), None
    try:
        scores = await catalog.nearest(query.principal, query.text, _SEARCHED)
    except CannotEmbed as error:
        warning = f"The catalog was not searched. {error}"
    near = (id for id, score in scores.items() if score >= FLOOR)
    attached, others = list[Candidate](), list[Candidate]()
    for found in await catalog.read(query.principal, dict.fromkeys((*near, *query.datasets))):
        if found.table and found.entry.temperature >= COOL:
            here = found.entry.id in query.datasets
            (attached if here else others).append(
                Candidate(found.entry, found.table, scores.get(found.entry.id, 0), here)
            )
    return Recollection(known=within([*attached, *others[:MAX_OTHERS]], query.tokens), warning=warning)
