"""Packed files are read as if unpacked, within limits."""

import bz2
import gzip
import io
import lzma
import tarfile
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
import pytest

from tests.reading.test_text import CLEAN, TABLE
from tests.reading.test_workbooks import PEOPLE, workbook


def zipped(members: dict[str, str | bytes]) -> bytes:
    with ZipFile(saved := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def tarred(content: bytes) -> bytes:
    with tarfile.open(fileobj=(saved := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("./people.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return saved.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": lambda content: zipped({"people.csv": content, "__MACOSX/._people.csv": b"\0\5", ".DS_Store": b"\0"}),
    "tgz": tarred,
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_packed_file_is_read_and_one_cut_short_is_refused(attempt, read, suffix):
    packed = PACKERS[suffix](CLEAN.encode())
    result = read(packed, f"people.csv.{suffix}")
    assert (result.table.name, result.columns, result.table.cautions) == ("people", TABLE, ())
    assert "damaged or cut short" in attempt(packed[:-12]).message


def test_each_member_is_a_table_or_is_reported(attempt, read):
    book = workbook(Staff=PEOPLE, Sites=[["site"], ["Oslo"]])
    members = {
        "2023/t.csv": CLEAN,
        "../t.csv": "n\n1\n",
        "guide.pdf": "%PDF-1.7",
        "in.zip": zipped({"firm.xlsx": book}),
    }
    tables = attempt(content := zipped(members))
    assert list(tables) == ["t", "t_2", "firm_staff", "firm_sites"]
    assert tables["t"].table.cautions[0].startswith("Skipped 'guide.pdf': it is a PDF")
    assert "Read from the sheet 'Sites' in 'firm.xlsx' in 'in.zip'." in tables["firm_sites"].notes
    assert read(content, sheet="2023/t.csv").columns == TABLE


def test_limits_on_size_members_and_nesting(attempt, read):
    assert "more than the limit of 10,000 bytes" in attempt(gzip.compress(b"1\n" * 9000), most_bytes=10_000).message
    assert "more than the limit" in attempt(workbook(S=PEOPLE), most_bytes=10_000).message
    many = zipped({f"{number}.csv": f"n\n{number}\n" for number in range(101)})
    assert "more than 100 sheets or files" in attempt(many).message
    assert read(many, sheet="100.csv").columns == {"n": [100]}
    thrice = gzip.compress(gzip.compress(gzip.compress(CLEAN.encode())))
    assert read(thrice).columns == TABLE
    assert "more than 3 times over" in attempt(gzip.compress(thrice)).message


def test_what_holds_no_table_is_refused_with_the_cause(attempt):
    locked = bytearray(zipped({"t.csv": CLEAN}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    assert "in 't.csv', it has a password" in attempt(bytes(locked)).message
    assert "holds no files" in attempt(zipped({})).message
    assert "Word" in attempt(zipped({"[Content_Types].xml": "", "word/document.xml": ""})).message
