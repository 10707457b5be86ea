"""A file as people save it gives the table that a clean one does, or a message that names the cause."""

from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest

from treadle_contracts.datasets import TableUnreadable

CLEAN = 'name,born,paid\nNúñez,1990-03-25,1234.5\n"Bo, Jr",1985-11-02,-12\nCy,2001-07-14,\n'
TABLE = {
    "name": ["Núñez", "Bo, Jr", "Cy"],
    "born": [date(1990, 3, 25), date(1985, 11, 2), date(2001, 7, 14)],
    "paid": [1234.5, -12, None],
}


def test_a_clean_file_is_measured_and_needs_no_notes(read):
    result = read(CLEAN + "Cy,2001-07-14,3\n")
    assert result.types == {"name": "VARCHAR", "born": "DATE", "paid": "DOUBLE"}
    name, born, paid = (column.examples for column in result.table.columns)
    assert (name[0], born, paid) == ("Cy", ("1985-11-02", "2001-07-14"), (-12, 1234.5))
    assert (result.table.name, result.notes) == ("people", "")


SAVED = {
    "bom and mixed line ends": ("\ufeff" + CLEAN.replace("\n", "\r\n", 2), ""),
    "tabs": ("name\tborn\tpaid\nNúñez\t1990-03-25\t1234.5\nBo, Jr\t1985-11-02\t-12\nCy\t2001-07-14\t", "tabs"),
    "continental": (
        "sep=;\nname;born;paid\nNúñez;25.03.1990;1.234,5\nBo, Jr;02.11.1985;-12\nCy;14.07.2001;\n",
        "'1.234,5' were read with a decimal comma",
    ),
    "american": (
        'name,born,paid\nNúñez,3/25/90,"$1,234.50"\n"Bo, Jr",11/2/85,($12.00)\nCy,7/14/01,#N/A\n',
        "1969 to 2068",
    ),
    "month names": (
        CLEAN.replace("1990-03-25", '"March 25th, 1990"').replace("1985-11-02", "2-Nov-85"),
        "read as DATE",
    ),
    "titles": ("Payroll,,\nExported by,Ana,\n,,\n" + CLEAN, "2 rows above the header: 'Payroll', 'Exported by, Ana'"),
    "group names": ("Person,,Money\n" + CLEAN, "'Person, Money'"),
    "units": (CLEAN.replace("paid\n", "paid\n,,(EUR)\n"), "row of units"),
    "blank rows": (CLEAN.replace("Cy", "\n  \nCy") + ",,\n", "3 blank rows"),
    "spaces": (CLEAN.replace(",", ", ").replace("Bo,  ", "Bo, "), "Spaces around values"),
    "trailing separators": (CLEAN.replace("\n", ",\n"), "1 column with no name"),
    "short row": (CLEAN.replace("14,", "14"), "1 row had fewer cells"),
    "header again": (CLEAN.replace("Cy", "name,born,paid\nCy"), "1 repeat of the header"),
    "total and footnote": (CLEAN + "Total,,1222.5\n\nSource: the ledger\n", "row of totals: 'Total, 1222.5'"),
    "decomposed accents": (CLEAN.replace("ú", "u\u0301"), "Accents"),
}


@pytest.mark.parametrize(("content", "note"), SAVED.values(), ids=SAVED)
def test_another_way_of_saving_gives_the_same_table_and_says_what_it_did(read, content, note):
    result = read(content)
    assert result.columns == TABLE
    assert note in result.notes


@pytest.mark.parametrize(
    ("content", "option", "value", "expected"),
    [
        ("a,b\nx,01/02/2024\n", "date_order", "dmy", date(2024, 2, 1)),
        ("a,b\nx,01/02/2024 1:05 pm\n", "date_order", "mdy", datetime.fromisoformat("2024-01-02 13:05")),
        ("a;b\nx;1.234\n", "decimal", ",", 1234),
        ('a,b\nx,"1,234"\n', "decimal", ",", 1.234),
        ("a,b\nx,café\n".encode("cp1252"), "encoding", "cp1252", "café"),
        ("a\tb\nx\tcafé\n".encode("utf-16"), "encoding", "utf-16", "café"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(attempt, read, content, option, value, expected):
    assert f"option `{option}`" in attempt(content).message
    assert read(content, **{option: value}).columns["b"] == [expected]


def test_other_columns_settle_an_ambiguous_one(read):
    result = read("a;b;c;d\n1,5;1.234;25/12/2024;01/02/2024\n")
    assert (result.columns["b"], result.columns["d"]) == ([1234], [date(2024, 2, 1)])


def test_na_is_missing_where_the_file_uses_it_so_but_not_among_codes(read):
    result = read("mass,sex,country\n3750,male,ZA\nNA,NA,NA\n3800,female,BW\n")
    assert result.columns == {
        "mass": [3750, None, 3800],
        "sex": ["male", None, "female"],
        "country": ["ZA", "NA", "BW"],
    }
    assert "In 'country': 'NA' was kept as text" in result.notes
    assert read("n,region\n1,NA\n2,Europe\n").columns["region"] == ["NA", "Europe"]


def test_no_digit_is_lost(read):
    result = read(
        "zip,phone,id,huge,vast,ratio\n"
        f"01234,+4712345678,9007199254740993,{10**30 + 1},{10**40 + 1},1.234\n90210,+4787654321,1,1,1,2.500\n"
    )
    assert [values[0] for values in result.columns.values()] == [
        *("01234", "+4712345678", 9007199254740993, Decimal(10**30 + 1), str(10**40 + 1), 1.234)
    ]


def test_booleans_and_times_with_an_offset(read):
    result = read("on,at\nTRUE,2024-01-02T10:30:00+01:00\nfalse,2024-01-02T10:30:00Z\n")
    assert result.columns["on"] == [True, False]
    assert result.columns["at"] == [datetime(2024, 1, 2, hour, 30, tzinfo=UTC) for hour in (9, 10)]


def test_types_are_judged_on_every_row(read):
    result = read("whole,late_fraction,late_word,late_day\n" + "1,1,1,01/02/2024\n" * 80_000 + "2,0.5,<5,31/01/2024\n")
    assert list(result.types.values()) == ["BIGINT", "DOUBLE", "VARCHAR", "DATE"]
    assert result.columns["late_day"][0] == date(2024, 2, 1)
    assert "1 cell such as '<5'" in result.notes


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (',a,A,a_2,"x"";--"\n0,1,2,3,4\n', {"column_1": [0], "a": [1], "A_3": [2], "a_2": [3], 'x";--': [4]}),
        ("Ana,1\nBo,2\n", {"column_1": ["Ana", "Bo"], "column_2": [1, 2]}),
        ("land,2019,2020\nNO,5,6\n", {"land": ["NO"], "2019": [5], "2020": [6]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("city\nRome\nOslo, Norway\nBern\n", {"city": ["Rome", "Oslo, Norway", "Bern"]}),
        ("Exported by,Ana\n\nname,n\nBo,1\nCy,2\n", {"name": ["Bo", "Cy"], "n": [1, 2]}),
        ('a,b\n"x\n\ny",1\nz\n', {"a": ["x\n\ny", "z"], "b": [1, None]}),
        ("firm,sales\nShell,5\nTotal,7\n", {"firm": ["Shell", "Total"], "sales": [5, 7]}),
        ("review\nIt broke after a day.\n", {"review": ["It broke after a day."]}),
    ],
    ids=["odd names", "no header", "years", "one number", "one text", "narrow", "line breaks", "not a total", "texts"],
)
def test_unusual_shapes(read, content, columns):
    assert read(content).columns == columns


NO_TABLE = {
    "it is empty": b" \n",
    "no rows below 'a, b'": b"a,b\n",
    "an image": b"\x89PNG\r\n\x1a\n" + bytes(40),
    "a PDF": b"%PDF-1.7\n",
    "damaged or cut short. Pack": b"PK\x03\x04" + bytes(40),
    "compressed": b"\x1f\x8b\x08",
    "other than a workbook": b"\xd0\xcf\x11\xe0" + bytes(600),
    "RAR": b"Rar!\x1a",
    "not valid JSON": b'[{"a": 1, "b": 2},\n{"a": 3, "b"',
    "code fences": b'```json\n[{"a": 1}]\n```\n',
    "name no columns": b"[[1, 2], [3, 4]]",
    "HTML": b"<!DOCTYPE html>\n<p>Sign in</p>",
    "binary data": bytes(range(32)) * 9,
    "prose": b"Dear Ana, thank you for the letter.\nIt came on Monday, and I read it twice.\n",
    "damaged": b"PAR1\x15\x04 and no more",
    "row 4 ('3,4,5') has more cells than the 2": b"Title\na,b\n1,2\n3,4,5\n6,7\n",
    "more cells than": b"item,price\ntea,1,5\njam,2,5\n",
    "quote that is not closed": b'a,b\n1,2\n"open,2\n3,4\n',
}


@pytest.mark.parametrize(("cause", "content"), NO_TABLE.items(), ids=NO_TABLE)
def test_what_is_no_table_is_refused_with_the_cause(attempt, tmp_path, cause, content):
    result = attempt(content)
    assert isinstance(result, TableUnreadable)
    assert result.message.startswith("'people.csv' cannot be read: ")
    assert cause in result.message
    assert str(tmp_path.parent) not in result.message


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "utf\x00"])
def test_an_unknown_encoding_is_named(attempt, encoding):
    assert f"there is no encoding {encoding!r}" in attempt(CLEAN, encoding=encoding).message


def test_parquet_keeps_its_types_whatever_the_file_is_called(read, tmp_path):
    source = tmp_path / "source.parquet"
    duckdb.execute(f"COPY (SELECT '007' code, 1.50 price, [1, 2] parts, 'nan'::FLOAT f, '\\xFF'::BLOB b) TO '{source}'")
    result = read(source.read_bytes(), "order.csv")
    assert list(result.types.values()) == ["VARCHAR", "DECIMAL(3,2)", "INTEGER[]", "FLOAT", "BLOB"]
    assert [column.examples for column in result.table.columns] == [("007",), (1.5,), ("[1, 2]",), (), ("\\xFF",)]
    assert result.table.name == "order_data"


@pytest.mark.parametrize(
    ("filename", "name"),
    [
        ("C:\\Users\\Ana\\Sales Q1 (final).CSV", "sales_q1_final"),
        ("sales.csv.gz", "sales"),
        ("2024.csv", "data_2024"),
        ("Продажи.csv", "prodazhi"),
        ("销售.tsv", "xiaoshou"),
        ("???.csv", "data"),
        ("x" * 99, "x" * 63),
    ],
)
def test_a_table_is_named_after_its_file(read, filename, name):
    assert read("n\n1\n", filename).table.name == name


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Region,2023,,2024,\n,Q1,Q2,Q1,Q2\n", ["Region", "2023 Q1", "2023 Q2", "2024 Q1", "2024 Q2"]),
        (
            ",Sales,,Costs,\nRegion,2023,2024,2023,2024\n",
            ["Region", "Sales 2023", "Sales 2024", "Costs 2023", "Costs 2024"],
        ),
        ("Region,In,In,Out,Out\nRegion,n,kg,n,kg\n", ["Region", "In n", "In kg", "Out n", "Out kg"]),
    ],
)
def test_a_header_of_two_rows_is_joined(read, content, names):
    result = read(content + "North,1,2,3,4\nSouth,5,6,7,8\nWest,1,2,3,4\n")
    assert (list(result.columns), result.table.rows) == (names, 3)


def test_laboratory_limits_and_subtotals_are_kept_and_pointed_out(read):
    result = read("site,lead,n\nA,ND,1\nB,<0.005,2\nNorth total,ND,3\nC,0.02,4\n")
    assert result.columns["lead"] == ["ND", "<0.005", "ND", "0.02"]
    limits, subtotals = result.table.cautions
    assert "3 cells such as '<0.005' beyond a limit" in limits
    assert "1 row such as 'North total' may total others" in subtotals


def test_dropped_rows_are_numbered_as_in_a_spreadsheet(read):
    notes = read('Title\na,b\n"x\ny",1\n\nz,2\na,b\n,\nw,3\n').notes
    assert ("2 blank rows (rows 4, 7)" in notes, "1 repeat of the header (row 6)" in notes) == (True, True)


def test_options_overrule_the_layout(attempt, read):
    assert read("a^b\n1^2\n", separator="^").columns == read("a b\n1 2\n", separator="space").columns
    assert read("1,2\n3,4\n", header_row=1).columns == {"1": [3], "2": [4]}
    assert read("a,b\nc,d\n", header_row=0).columns == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert read("x,y\n\na,b\nc,d\n", header_row=3).columns == {"a": ["c"], "b": ["d"]}
    assert "row 9 is blank or past the end" in attempt(CLEAN, header_row=9).message
