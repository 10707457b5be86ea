"""Parquet to the DataFrame that an analyst expects, and any DataFrame back to a plain table."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

_FLOAT_DIGITS = 15


def read_frame(parquet: Path) -> pd.DataFrame:
    table = pq.ParquetFile(parquet).read()
    return pd.DataFrame(dict(zip(table.column_names, map(_series, table.columns), strict=True)), copy=False)


def write_frame(value: Any, parquet: Path, note: Callable[[str], None]) -> None:
    """Index levels become columns, and the levels of a column's name are joined."""
    series = isinstance(value, pd.Series)
    frame = value.to_frame("value" if value.name is None else value.name) if series else value
    index, columns = frame.index, []
    # Unnamed whole numbers are what a filter or a sort leaves of the row numbers. In a Series they may be the keys.
    numbered = index.names == [None] and (index.empty or pd.api.types.is_integer_dtype(index))
    if not numbered or (series and not index.equals(pd.RangeIndex(len(index)))):
        for level, name in enumerate(index.names):
            columns.append(("index" if name is None else _joined(name), pd.Series(index.get_level_values(level))))
    columns += [(_joined(name), column) for name, column in frame.items()]
    if not columns:
        raise ValueError("The resulting DataFrame has no columns")
    names = _distinct(f"{name}_seconds" if column.dtype.kind == "m" else name for name, column in columns)
    arrays = [_array(name, column, note) for name, (_, column) in zip(names, columns, strict=True)]
    pq.write_table(pa.table(arrays, names=names), parquet)


def _series(column: Any) -> pd.Series:
    if pa.types.is_decimal(column.type) and column.type.scale <= _FLOAT_DIGITS:
        with suppress(pa.ArrowInvalid):  # Numbers with more digits than a float holds stay exact.
            column = column.cast(pa.decimal128(_FLOAT_DIGITS, column.type.scale)).cast(pa.string()).cast(pa.float64())
    if column.null_count and pa.types.is_integer(column.type):  # As floats, long ids would be rounded.
        nullable = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
        return column.to_pandas(types_mapper=lambda _: nullable)
    if column.null_count and pa.types.is_boolean(column.type):
        return column.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
    return column.to_pandas(date_as_object=False)


def _array(name: str, column: pd.Series, note: Callable[[str], None]) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = column.astype(object)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    present = column.dropna()
    if pd.api.types.is_datetime64_dtype(column) and present.eq(present.dt.normalize()).all():
        return pa.array(column).cast(pa.date32())
    kinds = set(map(type, present)) if column.dtype == object else set()
    if len(kinds) > 1 and not all(kind is not bool and issubclass(kind, Real) for kind in kinds):
        note(f'The column "{name}" mixes {", ".join(sorted(kind.__name__ for kind in kinds))}, and is saved as text.')
        return _text(column)
    with suppress(pa.ArrowException, OverflowError, TypeError):
        if _is_plain((array := pa.array(column, from_pandas=True)).type):
            return array
    return _text(column)


def _is_plain(type_: Any) -> bool:
    """Periods, intervals and durations would be read back as bare numbers, and an empty struct cannot be written."""
    if pa.types.is_nested(type_):
        return type_.num_fields > 0 and all(_is_plain(type_.field(place).type) for place in range(type_.num_fields))
    return not (isinstance(type_, pa.BaseExtensionType) or pa.types.is_duration(type_) or pa.types.is_null(type_))


def _text(column: pd.Series) -> Any:
    return pa.array([None if absent else str(cell) for cell, absent in zip(column, column.isna(), strict=True)], "str")


def _joined(name: object) -> str:
    return "_".join(filter(None, map(str, name if isinstance(name, tuple) else (name,)))) or "column"


def _distinct(names: Iterable[str]) -> list[str]:
    """SQL does not tell names apart by their case."""
    taken: dict[str, str] = {}
    for name in names:
        spellings = (f"{name}_{number}" if number > 1 else name for number in count(1))
        free = next(spelling for spelling in spellings if spelling.lower() not in taken)
        taken[free.lower()] = free
    return list(taken.values())
