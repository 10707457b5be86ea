from functools import cache
from typing import Annotated

from fastapi import APIRouter

from treadle_contracts.cards import CARDS
from treadle_contracts.display import ARTIFACTS
from treadle_contracts.downloads import CardType
from treadle_contracts.values import Page
from treadle_gateway.http.caller import Caller, Cursor, Limit, reads

router = APIRouter(prefix="/v1/cards", tags=["cards"])


@router.get("")
async def list_card_types(
    caller: Annotated[Caller, reads("tools.read")], cursor: Cursor = 0, limit: Limit = 100
) -> Page[CardType]:
    """Each type of card that Treadle shows, with the JSON Schema of its data."""
    end = cursor + limit
    return Page(items=list(_card_types()[cursor:end]), next_cursor=str(end) if end < len(CARDS) else None)


@cache
def _card_types() -> tuple[CardType, ...]:
    return tuple(
        CardType(
            type=card.card_type,
            artifact=card.card_type in ARTIFACTS,
            json_schema=card.model_json_schema(mode="serialization"),
        )
        for card in sorted(CARDS, key=lambda card: card.card_type)
    )
