"""A Parquet file as a worker reads it: the view `rows`, and its columns by kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from treadle_contracts.profiles import ColumnKind
from treadle_contracts.tools import closest
from treadle_tools.engine import Database, connect, identifier, literal
from treadle_tools.workers.bounds import Mistake


@dataclass(frozen=True)
class Field:
    name: str
    type: str

    @property
    def sql(self) -> str:
        return identifier(self.name)

    @property
    def whole(self) -> bool:
        return self.type.endswith(("INT", "INTEGER"))

    @property
    def kind(self) -> ColumnKind:
        if self.type.endswith("]"):
            return "other"
        if self.whole or self.type.startswith(("DECIMAL", "DOUBLE", "FLOAT")):
            return "number"
        if self.type.startswith(("DATE", "TIMESTAMP")):
            return "time"
        if self.type == "BOOLEAN":
            return "boolean"
        return "text" if self.type.startswith(("VARCHAR", "ENUM", "UUID")) else "other"

    @property
    def continuous(self) -> bool:
        return self.kind in {"number", "time"}

    @property
    def as_number(self) -> str:
        """A number, or a time in seconds since 1970. Null in place of NaN and infinity."""
        number = f"epoch({self.sql})" if self.kind == "time" else f"{self.sql}::DOUBLE"
        return f"CASE WHEN isfinite({number}) THEN {number} END"


@dataclass(frozen=True)
class Rows:
    database: Database
    fields: tuple[Field, ...]
    count: int

    def field(self, name: str) -> Field:
        """In any case, as in SQL."""
        for field in self.fields:
            if name.lower() in {field.name.lower(), field.sql.lower()}:
                return field
        known = (field.name for field in self.fields)
        raise Mistake(f'There is no column "{name[:200]}". Use one of the data\'s columns.', closest(name, known))

    def number(self, name: str) -> Field:
        if (field := self.field(name)).kind != "number":
            numbers = closest(name, (other.name for other in self.fields if other.kind == "number"))
            advice = "Choose a column of numbers, or cast this one in a SELECT."
            raise Mistake(f'The column "{field.name}" is {field.type}. {advice}', numbers)
        return field

    def all(self, sql: str) -> list[tuple[Any, ...]]:
        return self.database.execute(sql).fetchall()

    def one(self, sql: str) -> tuple[Any, ...]:
        return self.all(sql)[0]


@contextmanager
def open_rows(parquet: Path, scratch: Path, memory_mb: int) -> Iterator[Rows]:
    """DuckDB gets half of the memory, and spills to `scratch`."""
    with connect(memory_mb=memory_mb // 2, spill=scratch / "spill") as database:
        database.execute("SET parquet_metadata_cache = true")
        database.execute(f"CREATE VIEW rows AS FROM read_parquet({literal(parquet)}, hive_partitioning = false)")
        fields = tuple(Field(name, type_) for name, type_, *_ in database.execute("DESCRIBE rows").fetchall())
        yield Rows(database, fields, database.execute("SELECT count(*) FROM rows").fetchall()[0][0])
