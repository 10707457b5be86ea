"""Convert a SmolLM-family checkpoint from safetensors to an 8-bit GGUF file, without PyTorch.

Each family of models needs its own treatment, and the wrong one gives nonsense rather than an error.
So this refuses whatever differs from the one it knows: plain Llama layers, with SmolLM's tokenizer.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from treadle_local.errors import StackError

_ENCODINGS = {"BF16": Encoding.BF16, "F16": Encoding.F16, "F32": Encoding.F32}
_PRE_TOKENIZERS = ["Digits", "ByteLevel"]


class _Llama(BaseModel):
    model_type: Literal["llama"]
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    rope_scaling: None = None
    quantization_config: None = None
    hidden_size: int
    intermediate_size: int
    max_position_embeddings: int
    num_attention_heads: int
    num_hidden_layers: int
    num_key_value_heads: int
    rms_norm_eps: float
    rope_theta: float
    vocab_size: int


class Checkpoint:
    """A model's folder. Its description is checked at once, so its weights can be downloaded afterwards."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._folder = name, folder
        try:
            self._shape = _Llama.model_validate_json((folder / "config.json").read_bytes())
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"])) or "config.json"
            raise self._refusal(f"its {field} is not that of a plain Llama model") from error
        path = folder / "tokenizer.json"
        tokenizer = json.loads(path.read_bytes()) if path.exists() else {}
        steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
        if [step["type"] for step in steps] != _PRE_TOKENIZERS:
            raise self._refusal("its tokenizer is not SmolLM's")
        self._tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
        for added in tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            self._tokens[added["id"]] = (added["content"], kind)

    def write_gguf(self, path: Path) -> None:
        writer = gguf.GGUFWriter(path, arch="llama")
        self._add_shape(writer)
        self._add_tokenizer(writer)
        for name, values in self._tensors():
            if values.ndim == 2 and values.shape[1] % gguf.GGML_QUANT_SIZES[Encoding.Q8_0][0] == 0:
                writer.add_tensor(name, gguf.quantize(values, Encoding.Q8_0), raw_dtype=Encoding.Q8_0)
            else:
                writer.add_tensor(name, values)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def _add_shape(self, writer: gguf.GGUFWriter) -> None:
        shape = self._shape
        writer.add_name(self._name)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        writer.add_context_length(shape.max_position_embeddings)
        writer.add_embedding_length(shape.hidden_size)
        writer.add_feed_forward_length(shape.intermediate_size)
        writer.add_block_count(shape.num_hidden_layers)
        writer.add_head_count(shape.num_attention_heads)
        writer.add_head_count_kv(shape.num_key_value_heads)
        writer.add_layer_norm_rms_eps(shape.rms_norm_eps)
        writer.add_rope_freq_base(shape.rope_theta)

    def _add_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        tokens = [self._tokens.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(self._shape.vocab_size)]
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_token_list([text for text, _ in tokens])
        writer.add_token_types([kind for _, kind in tokens])
        gguf.SpecialVocab(self._folder, load_merges=True).add_to_gguf(writer)

    def _tensors(self) -> Iterator[tuple[str, NDArray[Any]]]:
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self._shape.num_hidden_layers)
        rotated_heads = {"attn_q": self._shape.num_attention_heads, "attn_k": self._shape.num_key_value_heads}
        for shard in sorted(self._folder.glob("*.safetensors")):
            for stored_name, stored in SafetensorsLocal(shard).tensors.items():
                name = names.get_name(stored_name, try_suffixes=[".weight"])
                if name is None or stored.dtype not in _ENCODINGS:
                    raise self._refusal(f"its tensor {stored_name} ({stored.dtype}) is of an unknown kind")
                heads = rotated_heads.get(name.split(".")[-2])
                yield name, _interleave_halves(_floats(stored), heads) if heads else _floats(stored)

    def _refusal(self, reason: str) -> StackError:
        return StackError(
            f"{self._name} has no GGUF file, and Treadle cannot convert it: {reason}. "
            "Set TREADLE_MODEL to local/ and a GGUF copy of it; such repositories are usually named NAME-GGUF."
        )


def _floats(stored: LocalTensor) -> NDArray[Any]:
    return gguf.dequantize(np.asarray(stored.mmap_bytes()), _ENCODINGS[stored.dtype]).reshape(stored.shape)


def _interleave_halves(weight: NDArray[Any], heads: int) -> NDArray[Any]:
    """Position encoding rotates pairs of rows: Transformers keeps a pair half a head apart, llama.cpp side by side."""
    first, second = np.split(weight.reshape(heads, -1, weight.shape[1]), 2, axis=1)
    return np.stack([first, second], axis=2).reshape(weight.shape)
