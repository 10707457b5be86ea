"""A Parquet file as a model reads it: each feature becomes one or a few inputs, the same way at every use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from treadle_contracts.cards.modelling import Feature, FeatureKind
from treadle_contracts.tools import closest
from treadle_tools.engine import Database, connect, identifier, literal
from treadle_tools.modelling.outcomes import listed
from treadle_tools.workers.bounds import Mistake

SEED = 0
MISSING = "(missing)"
_MEMORY_MB = 384
_NUMBERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL")


@dataclass(frozen=True)
class Source:
    """Its file is the view `source`."""

    database: Database
    types: dict[str, str]
    rows: int

    def column(self, name: str) -> str:
        """As the table spells it."""
        if found := self.find(name):
            return found
        raise Mistake(f"The data has no column named {name[:100]}.", closest(name, self.types))

    def find(self, name: str) -> str | None:
        return name if name in self.types else next((c for c in self.types if c.lower() == name.lower()), None)

    def count(self, condition: str) -> int:
        [(count,)] = self.database.execute(f"SELECT count(*) FROM source WHERE {condition}").fetchall()
        return int(count)

    def require(self, features: Sequence[Feature]) -> None:
        """That it has a trained model's columns, with values of the kinds that the model knows."""
        if absent := [feature.column for feature in features if not self.find(feature.column)]:
            message = f"The data lacks columns that the model needs: {listed(absent)}. Add or rename them in a SELECT."
            raise Mistake(message, closest(absent[0], self.types))
        for feature in features:
            name = identifier(feature.column)
            if feature.kind == "category" or kind_of(self.types[self.column(feature.column)]) == feature.kind:
                continue
            if wrong := self.count(f"{name} IS NOT NULL AND {_cast(feature)} IS NULL"):
                raise Mistake(
                    f"The model takes {feature.column} as a {feature.kind}, and {wrong} of its values are not. "
                    "Convert them, or make them NULL, in a SELECT."
                )


@contextmanager
def open_source(parquet: Path, spill: Path | None = None) -> Iterator[Source]:
    with connect(memory_mb=_MEMORY_MB, spill=spill) as database:
        database.execute("SET threads = 1")  # Or a seeded sample would differ from run to run.
        database.execute(f"CREATE VIEW source AS FROM read_parquet({literal(parquet)}, hive_partitioning = false)")
        types = {name: type_ for name, type_, *_ in database.execute("DESCRIBE source").fetchall()}
        [(rows,)] = database.execute("SELECT count(*) FROM source").fetchall()
        yield Source(database, types, rows)


def sampled(select: str, rows: int) -> str:
    return f"FROM ({select}) USING SAMPLE reservoir({rows} ROWS) REPEATABLE ({SEED})"


def kind_of(type_: str) -> FeatureKind | None:
    if type_.endswith("]"):
        return None
    if type_ == "BOOLEAN" or type_.removeprefix("U").startswith(_NUMBERS):
        return "number"
    if type_.startswith("TIMESTAMP"):
        return "timestamp"
    if type_ == "DATE":
        return "date"
    return "category" if type_ in ("VARCHAR", "UUID") or type_.startswith("ENUM") else None


def inputs_of(feature: Feature) -> dict[str, bool]:
    """The SQL of each of its inputs, and whether that is a category. The first stands for its value."""
    value = _cast(feature)
    match feature.kind:
        case "category":
            return {_category(value): True}
        case "number":
            return {f"if(abs({value}) < 1e38, {value}, NULL)": False}  # Forests hold numbers in 32 bits.
    cycles = ("month", "isodow", "hour") if feature.kind == "timestamp" else ("month", "isodow")
    return {f"epoch({value}) / 86400": False} | {_category(f"{cycle}({value})"): True for cycle in cycles}


def input_names(features: Sequence[Feature]) -> list[list[str]]:
    return [[f"x{place}_{n}" for n in range(len(inputs_of(feature)))] for place, feature in enumerate(features)]


def inputs_sql(features: Sequence[Feature]) -> str:
    named = zip(map(inputs_of, features), input_names(features), strict=True)
    return ", ".join(f"{sql} AS {name}" for inputs, names in named for sql, name in zip(inputs, names, strict=True))


def _cast(feature: Feature) -> str:
    type_ = {"number": "DOUBLE", "category": "VARCHAR"}.get(feature.kind, "TIMESTAMP")
    return f"try_cast(source.{identifier(feature.column)} AS {type_})"


def _category(value: str) -> str:
    return f"coalesce({value}::VARCHAR, {literal(MISSING)})"
