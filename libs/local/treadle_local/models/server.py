"""llama.cpp's OpenAI-compatible server."""

import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from treadle_local.conda import installed
from treadle_local.models.weights import weights
from treadle_local.ports import LOOPBACK, http_probe, reserve_port
from treadle_local.processes import Process, Program, tethered_group

STARTER = "HuggingFaceTB/SmolLM2-360M-Instruct"


def model_server(source: str) -> Program:
    """Serve `source`: a hub repository, a GGUF file in one, or a GGUF file on disk. Fetches what the cache lacks."""
    model, binary = weights(source), _llama_server()
    port = reserve_port()
    return Program(
        name="model",
        command=[
            binary,
            *("--model", model, "--host", LOOPBACK, "--port", str(port)),
            *("--ctx-size", "8192"),  # The server lowers this for a model that was trained on less.
            *("--parallel", "1", "--cache-ram", "512"),
            *("--jinja", "--offline", "--no-ui", "--no-slots"),
        ],
        url=f"http://{LOOPBACK}:{port}/v1",
        answers=partial(http_probe("/health").passes, port),
        start_seconds=600,
        stop_seconds=3,
    )


@contextmanager
def running_model(directory: Path, source: str = STARTER) -> Iterator[str]:
    """Run only the model server, with its log under `directory`, and yield its URL, which ends in `/v1`."""
    program = model_server(source)
    with tethered_group() as group:
        process = Process(program, directory, group)
        try:
            process.start()
            process.wait_until_it_answers()
            yield program.url
        finally:
            process.kill()


def _llama_server() -> Path:
    system = (sys.platform, platform.machine())
    spec = "llama.cpp ==9222" if system[0] == "darwin" else "llama.cpp ==9222 cpu*"  # Not the CUDA builds.
    # The package declares these, but its server never loads them. It does load OpenSSL, which only libcurl declares.
    unused = ("libcurl", "shaderc", "tbb", "xorg-libx11", "xorg-libxrandr") if system == ("linux", "x86_64") else ()
    otherwise = "set TREADLE_MODEL to a model that is served elsewhere"
    return installed("llama", [spec, "openssl"], without=unused, otherwise=otherwise) / "llama-server"
