from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from treadle_local.cache import cached
from treadle_local.errors import StackError


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TREADLE_CACHE", str(tmp_path / "cache"))


def test_rivals_fill_a_folder_once():
    fills, together = [], Barrier(4)

    def ask(_):
        together.wait()
        return cached("tool", fills.append)

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(ask, range(4))) == set(fills)
    assert len(fills) == 1


def test_what_an_interrupted_install_left_is_not_used():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("tool", interrupted)
    folder = cached("tool", lambda folder: (folder / "whole").touch())

    assert (folder / "whole").exists()
    assert not (folder / "half").exists()


def test_a_cache_that_cannot_be_written_names_the_way_out(tmp_path):
    (tmp_path / "cache").write_text("a file in the way")

    with pytest.raises(StackError, match="Set TREADLE_CACHE"):
        cached("tool", print)
