"""A worker process: it runs the calls that arrive on standard input, and lives no longer than that pipe."""

import os
import pickle
import queue
import signal
import struct
import sys
import threading
import traceback
from typing import BinaryIO

LENGTH = struct.Struct("!Q")


def frame(value: object) -> bytes:
    pickled = pickle.dumps(value)
    return LENGTH.pack(len(pickled)) + pickled


def serve() -> None:
    # The service decides when a worker ends: a signal to the whole group must leave it time to drain.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not pass for an answer.
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    while True:
        call = pickle.loads(calls.get())
        _send(answers, "started")  # Unpickling did the imports, which no time limit should count.
        try:
            _send(answers, (call(), None))
        except Exception:
            _send(answers, (None, traceback.format_exc()))


def _listen(calls: queue.SimpleQueue[bytes]) -> None:
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    while head := pipe.read(LENGTH.size):
        calls.put(pipe.read(*LENGTH.unpack(head)))
    os._exit(0)  # The service is gone, even if by SIGKILL, and nobody wants the call in hand.


def _send(pipe: BinaryIO, value: object) -> None:
    pipe.write(frame(value))
    pipe.flush()


if __name__ == "__main__":
    serve()
