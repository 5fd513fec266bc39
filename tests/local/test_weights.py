"""Against a stand-in for the hub's client, and a model with a few random weights."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import gguf
import httpx
import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
from huggingface_hub.errors import HfHubHTTPError
from safetensors.numpy import save

import reasonlab as rl
from reasonlab.local.weights import RECIPES, find_weights

MODEL = "smollm2-135m"
QUERY = np.repeat(np.arange(32.0), 32).reshape(32, 32)
CONFIG = {"model_type": "llama", "hidden_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 4}
CONFIG |= {"num_hidden_layers": 1, "max_position_embeddings": 8, "intermediate_size": 32}
CONFIG |= {"rope_theta": 1e4, "rms_norm_eps": 1e-5}
TOKENIZER = {
    "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    "added_tokens": [{"id": 3, "content": "<end>", "special": True}],
}
TENSORS = {"model.embed_tokens": np.ones((4, 32)), "model.norm": np.ones(32), "model.layers.0.self_attn.q_proj": QUERY}


@pytest.fixture
def hub(monkeypatch):
    files = {
        "config.json": json.dumps(CONFIG).encode(),
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "model.safetensors": save(
            {f"{name}.weight": each.astype(ml_dtypes.bfloat16) for name, each in TENSORS.items()}
        ),
        "unwanted.onnx": b"",
    }
    hub = SimpleNamespace(files=files, fetched=[])

    def metadata(url):
        if (name := url.rsplit("/", 1)[1]) not in files:
            raise HfHubHTTPError("403 Forbidden", response=httpx.Response(403, request=httpx.Request("GET", url)))
        return SimpleNamespace(size=len(files[name]) + 10**8)

    def download(repository, name, local_dir, **_):
        hub.fetched.append(name)
        local_dir.mkdir(exist_ok=True)
        (local_dir / name).write_bytes(files[name])

    siblings = [SimpleNamespace(rfilename=name) for name in files]
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", metadata)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "model_info", lambda _: SimpleNamespace(siblings=siblings))
    return hub


def cached():
    return sorted(file.name for file in Path(os.environ["REASONLAB_CACHE"]).rglob("*") if file.suffix != ".lock")


@pytest.mark.parametrize("model", [MODEL, f"someone/repository/{RECIPES[MODEL].gguf.rsplit('/', 1)[1]}"])
def test_a_ready_gguf_is_downloaded_once_after_saying_its_size(hub, capsys, model):
    hub.files[name := RECIPES[MODEL].gguf.rsplit("/", 1)[1]] = b"GGUF"
    assert [find_weights(model).read_bytes() for _ in range(2)] == [b"GGUF"] * 2
    assert hub.fetched == [name]
    assert "Downloading 0.1 GB" in capsys.readouterr().err


def test_safetensors_are_converted_and_then_removed(hub):
    tensors = {each.name: each for each in gguf.GGUFReader(find_weights(MODEL)).tensors}
    query = gguf.dequantize(tensors["blk.0.attn_q.weight"].data, gguf.GGMLQuantizationType.Q8_0)
    assert query[:8, 0].round().tolist() == [0, 4, 1, 5, 2, 6, 3, 7]
    assert tensors["output_norm.weight"].tensor_type.name == "F32"
    assert cached() == [f"{MODEL}.gguf"]
    assert "unwanted.onnx" not in hub.fetched


def test_an_interrupted_conversion_leaves_no_model_and_the_next_try_works(hub, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(gguf, "quantize", interrupt)
        with pytest.raises(KeyboardInterrupt):
            find_weights(MODEL)
    assert f"{MODEL}.gguf" not in cached()
    assert len(gguf.GGUFReader(find_weights(MODEL)).tensors) == 3


def test_what_cannot_be_had_names_the_cause(hub):
    with pytest.raises(rl.ReasonlabError, match=r"weights of a/b/c\.gguf: 403"):
        find_weights("a/b/c.gguf")
    with pytest.raises(rl.InputError, match="no local model or file"):
        rl.plan("q", "local/a/b/../../../c.gguf")


def test_a_file_that_is_no_model_gives_llama_cpps_reason(notices):
    Path("broken.gguf").write_text("not a model at all")
    with pytest.raises(rl.ReasonlabError, match=r"(?s)could not serve .*broken\.gguf.*model"):
        rl.sweep("q", "local/broken.gguf")
