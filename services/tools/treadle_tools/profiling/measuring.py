"""Measures every column of a Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from treadle_contracts.profiles import Bin, ColumnProfile, Flaw, Frequency, Profile
from treadle_contracts.values import Json, storable
from treadle_tools.bins import Bins
from treadle_tools.engine import for_json, from_json
from treadle_tools.parquet import Field, Rows, open_rows

_PERCENTILES = (5, 25, 50, 75, 95)
_BINS = 20
_TOP_VALUES = 10
_TEXT_CHARACTERS = 100
_CELLS_AT_ONCE = 2_000_000
_COLUMNS_AT_ONCE = 50
_VAST = 1e140
"""Sums of squares of such numbers overflow, so a column with one gets only its range."""


def profile(parquet: Path, scratch: Path, memory_mb: int) -> Profile:
    """For a worker."""
    with open_rows(parquet, scratch, memory_mb) as rows:
        columns = tuple(_columns(rows))
        has_key = any(column.distinct == rows.count for column in columns)
        (distinct,) = (rows.count,) if has_key else rows.one("SELECT count(*) FROM (SELECT DISTINCT * FROM rows)")
        return Profile(rows=rows.count, duplicate_rows=rows.count - distinct, columns=columns)


def _columns(rows: Rows) -> Iterator[ColumnProfile]:
    # Planning a scan of a wide file costs more than reading a short column, so a few are copied out at a time.
    step = max(1, min(_COLUMNS_AT_ONCE, _CELLS_AT_ONCE // max(rows.count, 1)))
    for start in range(0, len(rows.fields), step):
        fields = rows.fields[start : start + step]
        rows.all(f"CREATE OR REPLACE TABLE part AS SELECT {', '.join(field.sql for field in fields)} FROM rows")
        yield from (_column(rows, field) for field in fields)


def _column(rows: Rows, field: Field) -> ColumnProfile:
    filled, distinct = rows.one(f"SELECT count({field.sql}), count(DISTINCT {field.sql}) FROM part")
    nulls, measures = rows.count - filled, Json()
    flaws: dict[Flaw, int] = {
        "mostly_null" if filled else "empty": nulls if nulls > filled else 0,
        "constant": filled if distinct == 1 and filled > 1 else 0,
    }
    if filled and field.continuous:
        measures, more = _spread(rows, field, filled)
        flaws |= more
    elif filled and field.kind == "text":
        measures, more = _spelling(rows, field, filled)
        flaws |= more
    if filled and (not field.continuous or distinct <= _TOP_VALUES):
        measures["top_values"] = _top_values(rows, field)
    found = {flaw: count for flaw, count in flaws.items() if count}
    name = storable(field.name)
    return ColumnProfile(
        name=name, type=field.type, kind=field.kind, nulls=nulls, distinct=distinct, flaws=found, **storable(measures)
    )


def _spread(rows: Rows, field: Field, filled: int) -> tuple[Json, dict[Flaw, int]]:
    finite = f"(SELECT {field.sql} AS v, {field.as_number} AS n FROM part) WHERE n IS NOT NULL"
    tame = f"FILTER (abs(n) < {_VAST})"
    count, ends, low, high, mean, deviation, quantiles = rows.one(f"""
        SELECT count(*), json_array({for_json("min(v)", field.type)}, {for_json("max(v)", field.type)}), min(n), max(n),
            avg(n) {tame}, stddev_samp(n) {tame}, quantile_cont(n, {[p / 100 for p in _PERCENTILES]}) {tame}
        FROM {finite}""")
    if not count:
        return {}, {"not_finite": filled}

    def shown(numbers: list[float]) -> list[Any]:
        if field.kind == "number":
            return numbers
        moment = f"make_timestamp((s * 1e6)::BIGINT){'::DATE' * (field.type == 'DATE')}::VARCHAR"
        return [text for (text,) in rows.all(f"SELECT {moment} FROM unnest({numbers}::DOUBLE[]) AS seconds(s)")]

    measures = dict(zip(("min", "max"), from_json(ends), strict=True))
    if max(-low, high) >= _VAST:
        return measures, {"not_finite": filled - count}
    if field.kind == "time":
        bins = Bins.over_time(low, high, _BINS, dates=field.type == "DATE")
    else:
        bins = Bins.over(low, high, _BINS, whole=field.whole)
        measures |= {"mean": mean, "deviation": deviation}
    lower, upper = quantiles[1], quantiles[3]
    reach = 3 * (upper - lower)
    far = f"n NOT BETWEEN {lower - reach!r} AND {upper + reach!r}" if reach else "false"
    counts, outliers = rows.one(f"SELECT histogram({bins.place_of('n')}), count_if({far}) FROM {finite}")
    edges = shown([bins.edge(place) for place in range(bins.count + 1)])
    measures["quantiles"] = {f"p{p}": value for p, value in zip(_PERCENTILES, shown(quantiles), strict=True)}
    measures["histogram"] = [Bin(start=edges[n], end=edges[n + 1], count=counts.get(n, 0)) for n in range(bins.count)]
    return measures, {"not_finite": filled - count, "outliers": outliers}


def _spelling(rows: Rows, field: Field, filled: int) -> tuple[Json, dict[Flaw, int]]:
    low, high, blank, numbers, respelt = rows.one(f"""
        WITH texts AS (SELECT {field.sql}::VARCHAR AS v, count(*) AS n FROM part WHERE {field.sql} NOT NULL GROUP BY 1)
        SELECT left(min(v), {_TEXT_CHARACTERS}), left(max(v), {_TEXT_CHARACTERS}), sum(n) FILTER (trim(v) = ''),
            sum(n) FILTER (isfinite(try_cast(v AS DOUBLE))),
            (SELECT sum(rarer) FROM (SELECT sum(n) - max(n) AS rarer FROM texts GROUP BY lower(trim(v))))
        FROM texts""")
    # Where every value is a number they are codes, which were kept as text for a reason.
    strays = filled - (numbers or 0)
    flaws: dict[Flaw, int] = {"blank": blank, "spellings": respelt}
    return {"min": low, "max": high}, flaws | {"numbers_as_text": strays if strays <= filled / 5 else 0}


def _top_values(rows: Rows, field: Field) -> list[Frequency]:
    top = rows.all(f"""
        SELECT left(v, {_TEXT_CHARACTERS}), count(*) FROM (SELECT {field.sql}::VARCHAR AS v FROM part)
        WHERE v NOT NULL GROUP BY v ORDER BY 2 DESC, v LIMIT {_TOP_VALUES}""")
    return [Frequency(value=storable(value), count=count) for value, count in top]
