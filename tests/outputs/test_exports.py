import csv
from datetime import datetime, time
from zipfile import ZipFile

import pytest
from openpyxl import load_workbook

from treadle_tools.exports.flat import write_csv
from treadle_tools.exports.names import sheet_name
from treadle_tools.exports.tool import ExportArguments
from treadle_tools.exports.workbook import write_workbook
from treadle_tools.workers.bounds import Mistake

TEXTS = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "{=1}", "<r></r></is><f>1</f><is><r></r>", "007"]
RISKY = f"""SELECT unnest([{", ".join(f"'{text}'" for text in TEXTS)}]) AS "=A1", -2.5 AS n"""


@pytest.fixture
def workbook(parquet, tmp_path):
    def write(sheets, **options):
        target = tmp_path / "book.xlsx"
        written = write_workbook({name: parquet(sql) for name, sql in sheets.items()}, target, 512, **options)
        values = {sheet.title: list(sheet.values) for sheet in load_workbook(target)}
        return values, " ".join(warning.message for warning in written.warnings)

    return write


def test_csv_text_is_never_a_formula_and_negative_numbers_stay_numbers(parquet, tmp_path):
    written = write_csv(parquet(RISKY), tmp_path / "out.csv", 512)
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=A1", "n"]
    assert rows == [[f"'{text}", "-2.5"] for text in TEXTS[:6]] + [[text, "-2.5"] for text in TEXTS[6:]]
    assert "apostrophe: 7." in written.warnings[0].message


def test_excel_text_is_kept_exactly_and_is_never_a_formula(workbook, tmp_path):
    assert workbook({"s": RISKY}) == ({"s": [("=A1", "n"), *((text, -2.5) for text in TEXTS)]}, "")
    assert b"<f>" not in ZipFile(tmp_path / "book.xlsx").read("xl/worksheets/sheet1.xml")


def test_excel_gets_real_values_and_text_for_what_it_would_change(workbook):
    sheets, warnings = workbook({
        "real": "SELECT DATE '2024-02-29', TIMESTAMPTZ '2024-01-01 12:00+02' z, TIME '10:30', true, 0.1::FLOAT, NULL",
        "text": "SELECT 1234567890123456 AS id, 0.1234567890123456789, DATE '1850-01-01', 'inf'::DOUBLE, [1]",
    })  # fmt: skip
    assert sheets["real"][1] == (datetime.fromisoformat("2024-02-29"), datetime.fromisoformat("2024-01-01 10:00"),
                                 time(10, 30), True, 0.1, None)  # fmt: skip
    assert sheets["text"][1] == ("1234567890123456", "0.1234567890123456789", "1850-01-01", "inf", "[1]")
    assert all(words in warnings for words in ("in UTC: z", '15 digits in "id"', "March 1900", "infinity"))


def test_rows_past_a_sheets_end_run_on_to_the_next(workbook):
    sheets, warnings = workbook({"n": "FROM range(3) t(i)", "none": "FROM range(0) t(i)"}, sheet_rows=2)
    assert sheets == {"n": [("i",), (0,), (1,)], "n (2)": [("i",), (2,)], "none": [("i",)]}
    assert "n, n (2)" in warnings


def test_a_cell_that_excel_would_cut_is_refused(workbook):
    with pytest.raises(Mistake, match="Row 1, column 1"):
        workbook({"s": "SELECT repeat('x', 32768) AS long"})


@pytest.mark.parametrize(
    ("wanted", "name"),
    [("Q1/Q2?", "Q1_Q2_"), ("SALES", "SALES (2)"), ("'", "Sheet"), ("History", "History (2)"), ("😀" * 20, "😀" * 15)],
)
def test_a_sheet_gets_a_name_that_excel_takes(wanted, name):
    assert sheet_name(wanted, ["Sales"]) == name


def test_the_format_follows_the_file_name():
    names = ["a.XLS", "a.xlsx", "a.parquet", "a"]
    assert [ExportArguments(data="t", filename=name).chosen for name in names] == ["xlsx", "xlsx", "parquet", "csv"]
