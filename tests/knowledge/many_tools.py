"""Three hundred tools, one for each thing that can be done to each kind of record."""

from treadle import tool

THINGS = [
    "invoice", "shipment", "employee", "warehouse", "contract", "recipe", "flight", "patient", "playlist", "vineyard",
    "telescope", "mortgage", "classroom", "beehive", "lawsuit", "tractor", "painting", "ferry", "wedding", "glacier",
    "password", "marathon", "orchestra", "volcano", "election", "bakery", "satellite", "library", "tattoo", "aquarium",
]  # fmt: skip
DEEDS = ["create", "delete", "rename", "count", "export", "archive", "approve", "inspect", "copy", "schedule"]


def _tool(deed, thing):
    def run() -> dict:
        return {"done": f"{deed} {thing}"}

    run.__name__ = run.__qualname__ = f"{deed}_{thing}"
    run.__doc__ = f"{deed.capitalize()} the {thing} records."
    return tool(idempotent=True)(run)


globals().update({f"{deed}_{thing}": _tool(deed, thing) for thing in THINGS for deed in DEEDS})
