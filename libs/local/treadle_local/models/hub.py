"""Fetch a model from the Hugging Face hub: its GGUF file if it has one, else its safetensors, converted."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import hf_hub_download, list_repo_files

from treadle_local.errors import StackError
from treadle_local.models.conversion import Checkpoint
from treadle_local.terminal import say

_PREFERRED = ("q4_k_m", "q5_k_m", "q4_k_s", "q4_0", "q6_k", "q8_0", "f16")
_DESCRIPTION = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")


def fetch(repository: str, file: str | None, folder: Path) -> None:
    try:
        files = list_repo_files(repository)
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise _unavailable(repository, error) from error
    if parts := choose_gguf(repository, files, file):
        hint = "" if file else f"; local/{repository}/FILE.gguf picks another"
        say(f"Downloading {parts[0]} from {repository} into {folder} (once{hint})")
        _download(repository, parts, folder)
    elif "config.json" in files and (
        tensors := [name for name in files if re.fullmatch(r"model.*\.safetensors", name)]
    ):
        with TemporaryDirectory(dir=folder) as scratch:
            _download(repository, [name for name in _DESCRIPTION if name in files], Path(scratch))
            checkpoint = Checkpoint(repository, Path(scratch))
            say(f"Downloading {repository} (once)")
            _download(repository, tensors, Path(scratch))
            say(f"Converting it to GGUF in {folder}")
            checkpoint.write_gguf(folder / "model-q8_0.gguf")
    else:
        raise StackError(f"{repository} has no GGUF file. Set TREADLE_MODEL to local/ and a repository that has one.")


def choose_gguf(repository: str, files: Sequence[str], wanted: str | None) -> list[str]:
    """Every part of the `wanted` model, else of the quantisation that best trades size for quality, if any."""
    models = sorted(name for name in files if name.endswith(".gguf") and not re.search("mmproj|imatrix", name.lower()))
    if wanted and wanted not in models:
        raise StackError(f"{repository} has no {wanted}. Its GGUF files: {', '.join(models) or 'none'}.")
    chosen = wanted or min(models, key=_rank, default="")
    return [name for name in models if _PART.sub("", name) == _PART.sub("", chosen)]


def _rank(name: str) -> int:
    return next((rank for rank, kind in enumerate(_PREFERRED) if kind in name.lower()), len(_PREFERRED))


def _download(repository: str, files: Sequence[str], folder: Path) -> None:
    try:
        for file in files:
            hf_hub_download(repository, file, local_dir=folder)
    except Exception as error:
        raise _unavailable(repository, error) from error


def _unavailable(repository: str, error: Exception) -> StackError:
    return StackError(
        f"Cannot download the model {repository}: {error.__cause__ or error}\n"
        "Check its name and the connection to the hub, set HF_TOKEN if it is gated, or set TREADLE_MODEL to another."
    )
