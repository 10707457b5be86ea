"""Finding, downloading and converting models, against a small stand-in for the hub."""

import hashlib
import json
import struct
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import gguf
import numpy as np
import pytest
from huggingface_hub import HfApi

from treadle_local.errors import StackError
from treadle_local.models import hub as hub_module
from treadle_local.models.weights import weights


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.describe()

    def do_GET(self):
        self.wfile.write(self.describe())

    def describe(self):
        files = self.server.files
        self.server.asked.append(self.path)
        if self.path.startswith("/api/models/acme/tiny/tree/"):
            body = json.dumps([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]).encode()
        else:
            body = files.get(self.path.removeprefix("/acme/tiny/resolve/main/"), b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return body


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files, server.asked = {}, []
        client = HfApi(endpoint=f"http://127.0.0.1:{server.server_port}", token=False)
        monkeypatch.setattr(hub_module, "list_repo_files", client.list_repo_files)
        monkeypatch.setattr(hub_module, "hf_hub_download", client.hf_hub_download)
        monkeypatch.setenv("TREADLE_CACHE", str(tmp_path / "cache"))
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def ggufs(*names):
    return {name: b"GGUF" + name.encode() for name in names}


def checkpoint(query, **config):
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 8, "num_key_value_heads": 8}
    rest = {"num_hidden_layers": 1, "max_position_embeddings": 64, "rms_norm_eps": 1e-5, "rope_theta": 1e4}
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
        "added_tokens": [{"id": 2, "content": "<end>", "special": True}],
        "model": {"vocab": {"b": 1, "a": 0}, "merges": ["a b"]},
    }
    bfloats = (query.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
    tensor = {"dtype": "BF16", "shape": query.shape, "data_offsets": [0, len(bfloats)]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": tensor}).encode()
    return {
        "config.json": json.dumps({"model_type": "llama", "vocab_size": 4, **shape, **rest, **config}).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": struct.pack("<Q", len(header)) + header + bfloats,
    }


def test_of_several_quantisations_a_balanced_one_is_chosen_and_named(hub, capsys):
    hub.files = ggufs("mmproj-Q4_K_M.gguf", "tiny-F16.gguf", "tiny-Q2_K.gguf", "tiny-Q4_K_M.gguf")

    assert weights("acme/tiny").read_bytes() == b"GGUFtiny-Q4_K_M.gguf"
    assert "Downloading tiny-Q4_K_M.gguf" in capsys.readouterr().out


def test_a_named_file_comes_with_all_its_parts(hub):
    parts = ["big/tiny-00001-of-00002.gguf", "big/tiny-00002-of-00002.gguf"]
    hub.files = ggufs(*parts, "tiny-Q4_K_M.gguf")

    first = weights(f"acme/tiny/{parts[0]}")

    assert first.name == "tiny-00001-of-00002.gguf"
    assert first.with_name("tiny-00002-of-00002.gguf").exists()


def test_a_cached_model_asks_the_hub_nothing(hub):
    hub.files = ggufs("tiny.gguf")
    downloaded = weights("acme/tiny")
    hub.asked.clear()

    assert weights("acme/tiny") == downloaded
    assert hub.asked == []


def test_safetensors_are_converted_with_rotated_rows_side_by_side(hub):
    hub.files = checkpoint(np.arange(32).repeat(32).reshape(32, 32))

    converted = gguf.GGUFReader(weights("acme/tiny"))

    (query,) = converted.tensors
    assert query.name == "blk.0.attn_q.weight"
    assert gguf.dequantize(query.data, query.tensor_type)[:8, 0].round().tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert converted.fields["tokenizer.ggml.tokens"].contents() == ["a", "b", "<end>", "[PAD3]"]


def test_another_family_is_refused_before_its_weights_are_downloaded(hub):
    hub.files = checkpoint(np.zeros((32, 32)), rope_scaling={"rope_type": "llama3"})

    with pytest.raises(StackError, match="cannot convert it: its rope_scaling"):
        weights("acme/tiny")
    assert not [path for path in hub.asked if path.endswith(".safetensors")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("acme/tiny/other.gguf", "has no other.gguf. Its GGUF files: tiny.gguf"),
        ("acme/absent", "Cannot download the model acme/absent"),
        ("/no/such/file.gguf", "neither a file"),
        ("models/absent.gguf", "neither a file"),
        (__file__, "is not a GGUF file"),
    ],
    ids=["file", "repository", "absolute path", "relative path", "not a model"],
)
def test_a_wrong_name_is_explained(hub, source, message):
    hub.files = ggufs("tiny.gguf")

    with pytest.raises(StackError, match=message):
        weights(source)
