"""A sheet gives the table that its CSV would, and each sheet is a table of its own."""

import io
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
import xlsxwriter

from tests.reading.test_text import CLEAN, TABLE

PEOPLE = [list(TABLE), *zip(*TABLE.values(), strict=True)]


def workbook(change=lambda book: None, **sheets) -> bytes:
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(saved)
    return saved.getvalue()


def test_a_sheet_away_from_the_corner_with_its_margins_equals_its_csv(read):
    rows = [[], ["Payroll"], [], *PEOPLE[:2], [], *PEOPLE[2:], ["Total", None, 1222.5], ["Paid in euros, after tax."]]
    content = workbook(lambda book: book["Staff"].merge_cells("B2:D2"), Staff=[[None, *row] for row in rows], Spare=[])
    result, csv = read(content, "people.xlsx"), read(CLEAN)
    assert (result.columns, result.types, result.table.name) == (csv.columns, csv.types, "people")
    for note in ("'Payroll'", "1 blank row (row 6)", "row of totals", "footnote", "the sheet 'Spare': it is empty"):
        assert note in result.notes
    assert read(content, header_row=4).columns == TABLE


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_older_and_open_formats(read, suffix):
    result = read(Path(__file__).with_name(f"people.{suffix}").read_bytes())
    assert (result.columns, "Any cell with an error" in result.notes) == (TABLE, True)


def test_a_cover_sheet_comes_after_the_data(attempt):
    cover = [["Annual report"], [], ["Prepared by the lab"], ["All values are in mg/L"]]
    assert list(attempt(workbook(Cover=cover, Staff=PEOPLE), "firm.xlsx")) == ["firm_staff", "firm_cover"]


def test_cells_keep_their_kinds(read):
    noon = datetime.fromisoformat("2024-01-02 12:30")
    cells = {"n": 3.0, "zip": "01234", "on": True, "at": noon, "clock": time(3, 4), "took": timedelta(hours=30)}
    result = read(workbook(S=[list(cells), list(cells.values()), [4, 90210, False, date(2024, 1, 3)]]))
    assert list(result.types.values()) == ["BIGINT", "VARCHAR", "BOOLEAN", "TIMESTAMP", "VARCHAR", "VARCHAR"]
    assert [values[0] for values in result.columns.values()] == [3, "01234", True, noon, "03:04:00", "30:00:00"]
    assert result.columns["zip"][1] == "90210"


def test_number_cells_are_not_subject_to_the_spelling_of_text(read, attempt):
    content = workbook(S=[["stored", "typed"], [1.234, "1,5"], [2.345, "2,25"]])
    expected = {"stored": [1.234, 2.345], "typed": [1.5, 2.25]}
    assert read(content).columns == read(content, decimal=",").columns == expected
    assert "`decimal`" in attempt(workbook(S=[["stored", "typed"], [1.5, "1,234"]])).message


def test_merged_cells_name_columns_and_fill_rows(read):
    def merge(book):
        for cells in ("A1:A2", "B1:C1", "D1:E1", "A3:A4"):
            book["S"].merge_cells(cells)

    rows = [["Region", 2023, None, 2024], [None, "Q1", "Q2", "Q1", "Q2"], ["North", 1, 2, 3, 4], [None, 5, 6, 7, 8]]
    result = read(workbook(merge, S=rows))
    assert list(result.columns) == ["Region", "2023 Q1", "2023 Q2", "2024 Q1", "2024 Q2"]
    assert (result.columns["Region"], "'A3:A4'" in result.notes) == (["North", "North"], True)


def test_formulas_give_their_saved_results_and_those_without_are_reported(read):
    with xlsxwriter.Workbook(saved := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["n", 1, 0, 2])
        sheet.write("B1", "share")
        for row, result in enumerate([1, "#DIV/0!", 0.5], 2):
            sheet.write_formula(f"B{row}", f"=1/A{row}", None, result)
    result = read(saved.getvalue())
    assert result.columns["share"] == [1, None, 0.5]
    assert "1 cell with an error such as #DIV/0! or #N/A became NULL: 'B3'" in result.notes
    assert "no saved result became NULL: 'B2'" in read(workbook(S=[["n", "twice"], [1, "=A2*2"]])).notes


def test_a_sheet_that_cannot_be_read_loses_no_other_and_can_be_picked(attempt, read):
    def hide(book):
        book["Rates"].sheet_state = "hidden"

    whole = workbook(hide, Rates=[["r"], [2]], Trips=[["day"], ["01/02/2024"]], Staff=PEOPLE, Torn=[["a"], [1]])
    with ZipFile(io.BytesIO(whole)) as source, ZipFile(saved := io.BytesIO(), "w") as torn:
        for name in source.namelist():
            torn.writestr(name, source.read(name)[: -60 if name.endswith("sheet4.xml") else None])
    content = saved.getvalue()
    tables = attempt(content, "Firm.xlsx")
    assert list(tables) == ["firm_staff", "firm_rates"]
    trips, damaged = tables["firm_staff"].table.cautions
    assert ("'Trips'" in trips, "`date_order`" in trips, "'Torn': it is damaged" in damaged) == (True, True, True)
    assert tables["firm_rates"].table.cautions == ("Read from the hidden sheet 'Rates'.",)

    picked = read(content, "Firm.xlsx", sheet="trips", date_order="dmy")
    assert (picked.table.name, picked.columns) == ("firm_trips", {"day": [date(2024, 2, 1)]})
    assert "one of 'Rates', 'Trips', 'Staff', 'Torn'" in attempt(content, sheet="Costs").message
    assert list(attempt(content, name="hr")) == ["hr_staff", "hr_rates"]
