"""Tables to fill a catalog with, and ways to look at it."""

from importlib.resources import files

from tests.support.waiting import eventually

PENGUINS = files("treadle").joinpath("demo", "penguins.csv").read_bytes()
ORDERS = b"order_id,customer_id,product,price,ordered_on\n" + b"".join(
    f"{n},{n % 7},{('kettle', 'toaster', 'Toaster')[n % 3]},{n * 1.5},2026-03-{n % 28 + 1:02}\n".encode()
    for n in range(1, 61)
)


async def studied(api, id):
    """The entry, once its thread has nothing more to find out."""
    await eventually(lambda: api.events(id, "domain_found"), seconds=90)
    return await api.get(f"/v1/catalog/{id}")


async def derive(api, conversation, sql="SELECT 1 AS n"):
    """A result too long to show is saved as the table `result`."""
    return (await api.call("query", conversation, sql=f"SELECT n FROM ({sql}), range(1001)"))["datasets"][0]["id"]


async def names(api, **params):
    return [entry["name"] for entry in await api.all("/v1/catalog", **params)]


async def delete(api, path):
    return (await api.request("DELETE", path)).status_code
