"""Tells a file's format by what it holds, since its name may say anything."""

import re
from pathlib import Path
from typing import Literal
from zipfile import ZipFile

from treadle_tools.reading.findings import Unreadable

Compression = Literal["gzip", "bz2", "xz", "zstd"]
Format = Literal["text", "parquet", "workbook", "zip", "tar"] | Compression

_HEAD_BYTES = 4096
_READ: dict[Format, bytes] = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "tar": rb".{257}ustar(\x00|  \x00)",
}
_SAVE_AS = "Upload a CSV, Excel, JSON or Parquet file"
_NOT_READ = (
    (rb"(\xef\xbb\xbf)?\s*\Z", "it is empty. Check that the export finished."),
    (rb"7z\xbc\xaf|Rar!\x1a", "it is a 7z or RAR archive. Unpack it, or upload a zip."),
    (rb"%PDF-", f"it is a PDF document, not a table. {_SAVE_AS}."),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*", f"it is an image, not a table. {_SAVE_AS}."),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|svg)", f"it is HTML or XML. {_SAVE_AS}."),
)


def format_of(file: Path) -> Format:
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES)
    for format_, start in _READ.items():
        if re.match(start, head, re.DOTALL):
            return _zipped(file) if format_ == "zip" else format_
    for start, reason in _NOT_READ:
        if re.match(start, head, re.DOTALL):
            raise Unreadable(reason)
    return "text"


def is_json(head: str) -> bool:
    """`[id],[name]` is a header, as SQL Server writes one. JSON below a comment is still meant as JSON."""
    head = re.sub(r"\A(\s*(```|//|/\*|#).*\n)+", "", head[:_HEAD_BYTES])
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*([\[{"\]]|null\b)|\[[-\d.,\s]+\]\s*\Z)', head))


def _zipped(file: Path) -> Format:
    with ZipFile(file) as archive:
        names = {name.replace("\\", "/").lower() for name in archive.namelist()}
    if names & {"xl/workbook.xml", "xl/workbook.bin"} or names >= {"mimetype", "content.xml"}:
        return "workbook"
    if "[content_types].xml" in names:
        raise Unreadable(f"it is a Word or other Office document, not a workbook. {_SAVE_AS}.")
    return "zip"
