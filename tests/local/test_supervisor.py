from contextlib import contextmanager

import psutil
import pytest

from tests.local.waiting import alive, eventually
from treadle_local.errors import StackError
from treadle_local.processes import Process, Program, stop_together, tethered_group
from treadle_local.supervisor import Supervisor, restart_delay


@contextmanager
def shell(directory, script, **options):
    with tethered_group() as group:
        process = Process(Program(name="patient", command=["/bin/sh", "-c", script], **options), directory, group)
        try:
            yield process
        finally:
            process.kill()


def test_the_first_restart_is_at_once_and_a_crash_loop_backs_off_to_a_limit():
    assert [restart_delay(deaths) for deaths in (1, 2, 3, 4, 5, 6, 7, 10_000)] == [0, 0.25, 0.5, 1, 2, 4, 5, 5]


def test_a_program_that_cannot_start_is_reported_with_its_last_words(tmp_path):
    with (
        shell(tmp_path, "echo no such table; exit 3", answers=lambda: False) as process,
        pytest.raises(StackError, match=r"patient cannot start: it exited with status 3.*\n +no such table$"),
    ):
        Supervisor([process], wanted=lambda: True).start()


def test_a_program_that_never_answers_is_given_up_on(tmp_path):
    with (
        shell(tmp_path, "sleep 600", answers=lambda: False, start_seconds=0.1) as process,
        pytest.raises(StackError, match="patient was not ready"),
    ):
        Supervisor([process], wanted=lambda: True).start()


def test_a_crash_loop_is_restarted_and_explained(tmp_path, capsys):
    with shell(tmp_path, "echo ran; exit 1") as process:
        supervisor = Supervisor([process], wanted=lambda: not process.log.exists() or process.log.stat().st_size < 16)
        supervisor.keep_running()

    printed = capsys.readouterr().out
    assert "patient exited with status 1; starting it again\n" in printed
    assert "starting it again in 0.5 s\nThe end of" in printed


def test_a_program_that_ignores_the_stop_signal_is_killed(tmp_path):
    with shell(tmp_path, "trap '' TERM; echo deaf; sleep 600", stop_seconds=0.1) as process:
        process.start()
        eventually(process.log.read_text)
        stop_together([process])

        assert process.ending() == "was killed by signal 9"
        assert not (tmp_path / "run" / "patient.pid").exists()


def test_what_a_program_started_ends_with_the_group(tmp_path):
    with shell(tmp_path, "sleep 600 & echo $!; wait") as process:
        process.start()
        grandchild = psutil.Process(int(eventually(process.log.read_text)))

    assert eventually(lambda: not alive([grandchild]))
