"""Before a turn, finds what the documentation of the tenant's data sources says about the message."""

from sqlalchemy import func, select

from treadle_contracts.knowledge import Known, Recall, Recollection
from treadle_contracts.sources.events import SourceCommit
from treadle_fabric.corpora.library import Library, excerpt_of
from treadle_fabric.corpora.projections import project_sources
from treadle_fabric.corpora.tables import DOCUMENTED_SOURCES as LINKS
from treadle_fabric.fabric import Fabric
from treadle_fabric.index import Hit
from treadle_runtime.projections import Projection

MIN_SIMILARITY = 0.3
MAX_PASSAGES = 3


class Documentation:
    def __init__(self, fabric: Fabric, library: Library) -> None:
        self._fabric = fabric
        self._library = library
        Projection(
            fabric.service,
            fabric.database,
            name="documented_sources",
            kind="source",
            commit_type=SourceCommit,
            apply=project_sources,
        )

    async def advise(self, recall: Recall) -> Recollection:
        """Links may be a second stale, which spares most turns all but one query. Who may see a corpus never is."""
        principal = recall.principal
        links = select(LINKS.c.corpus_id, func.array_agg(LINKS.c.name).label("names")).group_by(LINKS.c.corpus_id)
        async with self._fabric.database.transaction() as connection:
            rows = await connection.execute(links.where(LINKS.c.tenant == principal.tenant))
            sources = {row.corpus_id: ", ".join(sorted(row.names)) for row in rows}
        if not sources:
            return Recollection()
        corpora = [corpus.id for corpus in await self._library.visible(principal) if corpus.id in sources]
        hits = await self._fabric.index.search(principal, corpora, recall.text, MAX_PASSAGES, fresh=False)
        return Recollection(
            known=tuple(_known(hit, sources[hit.corpus]) for hit in hits if hit.similarity >= MIN_SIMILARITY)
        )


def _known(hit: Hit, source: str) -> Known:
    text = f"On the source {source} ({excerpt_of(hit).citation}): {hit.text}"
    return Known(shelf="api_docs", id=f"{hit.id}#{hit.ordinal}", text=text, score=hit.similarity)
