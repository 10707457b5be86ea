"""Tells a file's format by how it starts, since its name may say anything."""

import re
from typing import Literal

from treadle_tools.reading.findings import Unreadable

HEAD_BYTES = 4096

_SAVE_AS = "Upload a CSV, TSV or Parquet file"
_NOT_READ = (
    (rb"(\xef\xbb\xbf)?\s*\Z", "it is empty. Check that the export finished."),
    (rb"PK\x03\x04", "it is an Excel workbook or another zip archive. Save the sheet as CSV, or unpack the archive."),
    (rb"\xd0\xcf\x11\xe0", "it is an Excel or other Office file. Save the sheet as CSV."),
    (rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "it is compressed. Unpack it first."),
    (rb"%PDF-", f"it is a PDF document, not a table. {_SAVE_AS}."),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*", f"it is an image, not a table. {_SAVE_AS}."),
    (rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[{"\]]|\[[-\d.,\s]+\]\s*\Z)', f"it is JSON. {_SAVE_AS}."),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|svg)", f"it is HTML or XML. {_SAVE_AS}."),
)


def format_of(head: bytes) -> Literal["parquet", "delimited"]:
    if head.startswith(b"PAR1") and not head[4:5].decode("latin-1").isprintable():
        return "parquet"
    for start, reason in _NOT_READ:
        if re.match(start, head, re.DOTALL):
            raise Unreadable(reason)
    return "delimited"
