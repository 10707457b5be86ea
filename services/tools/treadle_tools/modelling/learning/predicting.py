"""Adds a model's predictions to a table of any length, a batch at a time."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from treadle_tools.engine import identifier, literal
from treadle_tools.modelling.learning.novelty import check_novelty
from treadle_tools.modelling.learning.pipelines import outputs
from treadle_tools.modelling.learning.source import inputs_sql, open_source
from treadle_tools.modelling.learning.storage import load
from treadle_tools.modelling.outcomes import ModelDetails, Warnings
from treadle_tools.new_columns import free_names
from treadle_tools.workers.bounds import Mistake

_BATCH_CELLS = 2_000_000


def predict(parquet: Path, file: Path, details: ModelDetails, result: Path, warnings: Warnings) -> list[str]:
    """Returns the names of the new columns."""
    problem, added = details.results.problem, result.with_name("added.parquet")
    with open_source(parquet, spill=result.with_name("spill")) as source:
        source.require(problem.features)
        if not source.rows:
            raise Mistake("The data has no rows to predict.")
        model = load(file, details)
        check_novelty(source, model, problem, warnings)
        wanted = [f"predicted_{problem.target}", *(f"probability_{label}" for label in problem.classes)]
        names = free_names(wanted, source.types)
        types = [pa.string(), *[pa.float64()] * len(problem.classes)] if problem.classes else [pa.float64()]
        schema = pa.schema(zip(names, types, strict=True))

        rows = source.database.sql(f"SELECT {inputs_sql(problem.features)} FROM source")
        with pq.ParquetWriter(added, schema) as writer:
            for batch in rows.to_arrow_reader(min(50_000, _BATCH_CELLS // len(model.means))):
                found = outputs(model.pipeline, batch.to_pandas(), problem)
                columns = (
                    [pa.array(problem.classes).take(found.argmax(axis=1)), *found.T] if problem.classes else [found]
                )
                writer.write_table(pa.table(columns, schema=schema))

        # The table's own columns never pass through Arrow, so they keep their types.
        first, type_ = identifier(names[0]), details.target_type if problem.classes else "DOUBLE"
        joined = (
            f"SELECT source.*, added.* REPLACE (added.{first}::{type_} AS {first}) "
            f"FROM source POSITIONAL JOIN read_parquet({literal(added)}, hive_partitioning = false) AS added"
        )
        source.database.execute(f"COPY ({joined}) TO {literal(result)}")
    return names
