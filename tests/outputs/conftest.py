import uuid

import duckdb
import pytest


@pytest.fixture
def parquet(tmp_path):
    """Saves a SELECT's rows."""

    def save(sql):
        path = tmp_path / f"{uuid.uuid4().hex}.parquet"
        with duckdb.connect() as database:
            database.sql(sql).write_parquet(str(path))
        return path

    return save
