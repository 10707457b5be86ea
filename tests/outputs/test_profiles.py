import pytest

from treadle_tools.bins import Bins
from treadle_tools.profiling.measuring import profile
from treadle_tools.profiling.quality import quality_warnings


@pytest.fixture
def measure(parquet, tmp_path):
    return lambda sql: profile(parquet(sql), tmp_path, 512)


def test_numbers_and_dates_are_measured_exactly(measure):
    found = measure("SELECT i AS n, i / 10 AS tenths, DATE '2024-01-01' + i::INT AS day FROM range(101) t(i)")
    n, tenths, day = found.columns
    assert (n.min, n.max, n.mean, n.distinct, n.nulls) == (0, 100, 50, 101, 0)
    assert n.quantiles == {"p5": 5, "p25": 25, "p50": 50, "p75": 75, "p95": 95}
    assert [bin.count for bin in n.histogram] == [bin.count for bin in tenths.histogram] == [5] * 20 + [1]
    assert (day.min, day.max, day.quantiles["p50"]) == ("2024-01-01", "2024-04-10", "2024-02-20")
    assert sum(bin.count for bin in day.histogram) == 101
    assert quality_warnings(found) == ()


def test_each_flaw_is_counted(measure):
    found = measure("""
        SELECT NULL::INT AS nothing, CASE WHEN i < 2 THEN i END AS rare, 'x' AS same,
            CASE i WHEN 0 THEN 1e6 WHEN 1 THEN 'nan'::DOUBLE ELSE i % 5 END AS n,
            CASE i WHEN 0 THEN 'oslo ' WHEN 1 THEN ' ' ELSE 'Oslo' END AS v,
            CASE i WHEN 0 THEN 'n.a.' ELSE (i % 5)::VARCHAR END AS amount
        FROM range(20) t(i)""")
    assert {column.name: column.flaws for column in found.columns} == {
        "nothing": {"empty": 20},
        "rare": {"mostly_null": 18},
        "same": {"constant": 20},
        "n": {"outliers": 1, "not_finite": 1},
        "v": {"blank": 1, "spellings": 1},
        "amount": {"numbers_as_text": 1},
    }
    assert (found.duplicate_rows, found.columns[4].top_values[0].count) == (13, 18)
    assert [warning.code for warning in quality_warnings(found)] == ["data_quality"] * 9


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_any_type_and_any_size_of_value_can_be_profiled(measure, rows):
    found = measure(f"""
        SELECT [i] AS "a""b", {{'k': i}} AS s, i > 0 AS b, 'x'::BLOB AS bytes, INTERVAL (i) DAY AS span, uuid() AS id,
            TIME '10:00' AS t, TIMESTAMPTZ '2024-01-01 00:00+02' + INTERVAL (i) HOUR AS moment, 1.5::FLOAT AS f,
            9007199254740993 + i AS big, (i - 1) * 1.7e308 AS vast, i * 1e-300 AS tiny, 1.10::DECIMAL(30, 2) AS d,
            ['infinity'::DATE, DATE '0001-01-01', DATE '9999-12-31'][i + 1] AS far, 1.7e308 AS top
        FROM range({rows}) t(i)""")
    assert (found.rows, len(found.columns)) == (rows, 15)
    assert found.columns[9].min == (9007199254740993 if rows else None)


def test_a_wide_table_keeps_its_order_and_its_warnings_short(measure):
    found = measure(f"SELECT {', '.join(f'{n} AS c{n}' for n in range(60))} FROM range(2)")
    assert [column.max for column in found.columns] == list(range(60))
    assert quality_warnings(found)[-1].message.endswith("and 50 more columns.")


def test_bins_have_round_edges_that_cover_the_values():
    bins = Bins.over(-0.13, 0.92, 10)
    assert [bins.edge(place) for place in range(bins.count + 1)] == [-0.2, 0, 0.2, 0.4, 0.6, 0.8, 1]
