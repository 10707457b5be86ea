"""Where programs and models are kept once they have been fetched."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_root() -> Path:
    return Path(os.environ.get("TREADLE_CACHE") or user_cache_path("treadle")).expanduser().resolve()
