"""Turn a publisher's SmolLM safetensors into a GGUF, without torch and one tensor at a time."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
import numpy as np
from gguf import GGMLQuantizationType as Quant
from numpy.typing import NDArray
from safetensors import safe_open

from reasonlab.display.bar import Bar

# The publisher's model type -> llama.cpp's architecture and pre-tokenizer.
FAMILIES = {"smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"), "llama": (gguf.MODEL_ARCH.LLAMA, "smollm")}
ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Tensor:
    file: Path
    name: str
    shape: tuple[int, ...]
    quant: Quant


def convert(source: Path, target: Path, quantization: str, *, progress: bool = True) -> None:
    config = json.loads((source / "config.json").read_bytes())
    architecture, pre_tokenizer = FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_model(writer, config)
    _describe_tokenizer(writer, source, config, pre_tokenizer)

    tensors = _list_tensors(source, Quant[quantization])
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for tensor in tensors:
        byte_shape = gguf.quant_shape_to_byte_shape(tensor.shape, tensor.quant)
        name = names[tensor.name.removesuffix(".weight")] + ".weight"
        writer.add_tensor_info(name, byte_shape, np.dtype(np.uint8), int(np.prod(byte_shape)), tensor.quant)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        with ThreadPoolExecutor(4) as pool:
            for tensor in Bar(tensors, desc="Converting", unit="tensor", leave=False, disable=not progress):
                writer.write_tensor_data(_quantized(tensor, config, pool))
    finally:
        writer.close()


def _list_tensors(source: Path, quant: Quant) -> list[Tensor]:
    tensors = []
    for file in sorted(source.glob("*.safetensors")):
        with safe_open(file, "numpy") as shard:
            for name in shard.keys():  # noqa: SIM118 (not a dict)
                shape = tuple(shard.get_slice(name).get_shape())
                tensors.append(Tensor(file, name, shape, _kept_as(name, shape, quant)))
    return tensors


def _kept_as(name: str, shape: tuple[int, ...], quant: Quant) -> Quant:
    if len(shape) == 1:
        return Quant.F32
    # Embeddings double as the output layer, where coarse rounding costs the most.
    return Quant.Q8_0 if "embed_tokens" in name else quant


def _quantized(tensor: Tensor, config: dict[str, Any], pool: ThreadPoolExecutor) -> NDArray[Any]:
    # Opened anew for each tensor, so that the pages already read are given back.
    with safe_open(tensor.file, "numpy") as shard:
        weights: NDArray[Any] = shard.get_tensor(tensor.name)
    if tensor.quant == Quant.F32:
        return weights.astype(np.float32)
    if "q_proj" in tensor.name or "k_proj" in tensor.name:
        heads = config["num_attention_heads" if "q_proj" in tensor.name else "num_key_value_heads"]
        # llama.cpp rotates neighbouring rows of a head, where the publisher rotates its two halves.
        weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    slabs = np.split(weights, range(ROWS_AT_ONCE, len(weights), ROWS_AT_ONCE))
    return np.concatenate(list(pool.map(partial(gguf.quantize, qtype=tensor.quant), slabs)))


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any], pre_tokenizer: str) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[number] for number in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)
