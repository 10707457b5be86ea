"""Two tools of your own. `tool_modules` in examples/treadle.yaml loads them."""

from typing import Annotated, Literal

from pydantic import Field

from treadle import Context, tool


@tool(idempotent=True)
def shipping_cost(kilograms: Annotated[float, Field(gt=0)], speed: Literal["post", "courier"] = "post") -> dict:
    """The cost in euros of shipping one parcel."""
    return {"euros": round(4 + kilograms * (3 if speed == "courier" else 1.2), 2)}


@tool(idempotent=True)
async def shipping_tariff(up_to_kilograms: Annotated[int, Field(ge=1, le=10_000)], context: Context) -> list[dict]:
    """The cost in euros of shipping by post, for each whole weight."""
    rows = []
    for kilograms in range(1, up_to_kilograms + 1):
        context.display.progress("Pricing", kilograms, up_to_kilograms)
        rows.append({"kilograms": kilograms, **shipping_cost(kilograms)})
    return rows
