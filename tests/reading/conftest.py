from dataclasses import dataclass

import duckdb
import pytest

from treadle_contracts.datasets import ReadOptions, TableUnreadable, Upload
from treadle_contracts.values import Blob
from treadle_tools.reading.convert import Converted
from treadle_tools.reading.reader import read_tables


class InProcess:
    async def run(self, call, **limits):
        return call()


@dataclass
class Read:
    table: Converted
    columns: dict[str, list]
    types: dict[str, str]
    notes: str

    @classmethod
    def of(cls, table: Converted) -> "Read":
        rows = duckdb.execute("FROM read_parquet(?, hive_partitioning = false)", [str(table.parquet)]).fetchall()
        assert table.rows == len(rows)
        columns = {column.name: [row[place] for row in rows] for place, column in enumerate(table.columns)}
        return cls(table, columns, {column.name: column.type for column in table.columns}, "\n".join(table.notes))


@pytest.fixture
def attempt(tmp_path_factory):
    """The upload's tables by name, or why there are none."""

    def attempt(content: str | bytes, filename="people.csv", most_bytes=2**30, **options):
        file = tmp_path_factory.mktemp("it's k=v") / "upload"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        upload = Upload(filename=filename, file=Blob(sha256="", size=0), options=ReadOptions(**options))
        with pytest.raises(StopIteration) as returned:  # With no workers to wait for, it needs no event loop.
            read_tables(InProcess(), file, upload, most_bytes).send(None)
        tables = returned.value.value
        return tables if isinstance(tables, TableUnreadable) else {table.name: Read.of(table) for table in tables}

    return attempt


@pytest.fixture
def read(attempt):
    def read(*arguments, **options) -> Read:
        tables = attempt(*arguments, **options)
        assert isinstance(tables, dict), tables.message
        [only] = tables.values()
        return only

    return read
