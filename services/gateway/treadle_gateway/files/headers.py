"""The headers under which a browser takes a file as data, whatever its name and content."""

import re
from urllib.parse import quote

from anyascii import anyascii

from treadle_contracts.files import StoredFile

_SHOWN_INLINE = {"image/png", "image/svg+xml"}


def content_headers(file: StoredFile) -> dict[str, str]:
    plain = re.sub(r"[^A-Za-z0-9._-]+", "_", anyascii(file.filename))
    disposition = "inline" if file.media_type in _SHOWN_INLINE else "attachment"
    return {
        "Content-Disposition": f"{disposition}; filename=\"{plain}\"; filename*=UTF-8''{quote(file.filename, safe='')}",
        "Content-Length": str(file.content.size),
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",  # A cache would outlast a link.
    }
