"""Lists the calls that wait for a user's decision."""

from pydantic_core import from_json
from sqlalchemy import func, literal, select, tuple_

from treadle_contracts.conversations import ConversationCommit
from treadle_contracts.conversations.views import ListApprovals, PendingApproval
from treadle_contracts.values import Page
from treadle_runtime.projections import Projection
from treadle_turns.history.tables import APPROVALS, CONVERSATIONS, MAX_PAGE_BYTES, belonging


class Approvals:
    def __init__(self, projection: Projection[ConversationCommit]) -> None:
        self._projection = projection

    async def list(self, query: ListApprovals) -> Page[PendingApproval]:
        order, size = APPROVALS.c["position", "sequence"].values(), func.octet_length(APPROVALS.c.arguments)
        after = (literal(part, APPROVALS.c.position.type) for part in query.cursor or (0, 0))
        page = (
            select(
                APPROVALS,
                CONVERSATIONS.c.root_id.label("root_conversation_id"),
                (func.sum(size).over(order_by=order) - size).label("before"),
                func.lead(APPROVALS.c.sequence).over(order_by=order).is_not(None).label("more"),
            )
            .join(CONVERSATIONS, belonging(APPROVALS))
            .where(APPROVALS.c.tenant == query.principal.tenant, CONVERSATIONS.c.owner == query.principal.user)
            .where(tuple_(*order) > tuple_(*after))
            .order_by(*order)
            .limit(query.limit)
            .subquery()
        )
        fitting = select(page).where(page.c.before < MAX_PAGE_BYTES).order_by(page.c.position, page.c.sequence)
        async with self._projection.current() as connection:
            rows = (await connection.execute(fitting)).mappings().all()
        items = [PendingApproval.model_validate({**row, "arguments": from_json(row["arguments"])}) for row in rows]
        more = rows and rows[-1]["more"]
        return Page(items=items, next_cursor=f"{rows[-1]['position']}.{rows[-1]['sequence']}" if more else None)
