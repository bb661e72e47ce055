"""Fetch a T5 checkpoint and convert it for CTranslate2, once for each user and without torch."""

from __future__ import annotations

import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
from filelock import FileLock
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pytest_verifier.errors import ModelUnavailable

CONVERSION = 1
"""Part of the converted folder's name; raise it when the conversion changes."""

CONFIG, TOKENIZER, WEIGHTS = FILES = "config.json", "tokenizer.json", "model.safetensors"


def converted(source: str | Path, fingerprint: str) -> Path:
    """The folder of the converted model. `source` is a hub id, or a checkpoint's folder."""
    digest = hashlib.sha256(f"{CONVERSION} {fingerprint}".encode()).hexdigest()[:12]
    cache = huggingface_hub.cached_assets_path("pytest-verifier", subfolder="models")
    folder = cache / f"{Path(source).name}-{digest}"
    if folder.is_dir():
        return folder
    # Workers of one run start together: one does the work, and the others wait for it.
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            print(f"\nPreparing {source} in {folder}; this happens once.", file=sys.stderr)
            unfinished = Path(f"{folder}.partial")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            try:
                _convert(source, unfinished)
                unfinished.rename(folder)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
    return folder


def _fetch(source: str | Path, name: str) -> Path:
    if isinstance(source, Path):
        return source / name
    try:
        return Path(huggingface_hub.hf_hub_download(source, name))
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        cause = str(error).strip().partition("\n")[0]
        raise ModelUnavailable(
            f"Could not download {name} of {source} from the Hugging Face Hub: {cause}\n"
            f"Check the name and the network, or put {', '.join(FILES)} in a folder and use "
            "local:FOLDER."
        ) from error


def _convert(source: str | Path, folder: Path) -> None:
    # Imported here because it loads torch where that is installed.
    from ctranslate2 import specs

    config = json.loads(_fetch(source, CONFIG).read_bytes())
    if (config.get("model_type"), config.get("feed_forward_proj")) != ("t5", "gated-gelu"):
        raise ModelUnavailable(
            f"{source} is not of the FLAN-T5 family, the only one that runs embedded. Serve it "
            "with Ollama, llama.cpp or vLLM, and use ollama:NAME, or openai:NAME with a base_url."
        )
    shutil.copyfile(_fetch(source, TOKENIZER), folder / TOKENIZER)
    weights = load_file(_fetch(source, WEIGHTS))
    spec = specs.TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=specs.Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    reach = np.int32(config.get("relative_attention_max_distance", 128))
    _fill_stack(spec.encoder, weights, "encoder", reach)
    _fill_stack(spec.decoder, weights, "decoder", reach)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weights["shared.weight"]
    spec.decoder.projection.weight = weights["lm_head.weight"]

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokens = [
        tokenizer.id_to_token(index) or f"<unused_{index}>" for index in range(config["vocab_size"])
    ]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    spec.config.layer_norm_epsilon = config["layer_norm_epsilon"]
    spec.validate()
    spec.optimize("float32")
    spec.save(str(folder))


def _fill_stack(stack: Any, weights: dict[str, Any], side: str, reach: np.int32) -> None:
    def joined(prefix: str, *names: str) -> Any:
        return np.concatenate([weights[f"{prefix}.{name}.weight"] for name in names])

    def fill_attention(attention: Any, prefix: str, kind: str, *projections: str) -> None:
        attention.queries_scale = 1.0
        attention.layer_norm.gamma = joined(prefix, "layer_norm")
        for linear, names in zip(attention.linear, projections, strict=True):
            linear.weight = joined(f"{prefix}.{kind}", *names)

    stack.scale_embeddings = False
    stack.layer_norm.gamma = joined(side, "final_layer_norm")
    # T5 keeps one table of position biases for all the layers of a stack.
    biases = joined(f"{side}.block.0.layer.0.SelfAttention", "relative_attention_bias")
    for index, layer in enumerate(stack.layer):
        block = f"{side}.block.{index}.layer"
        fill_attention(layer.self_attention, f"{block}.0", "SelfAttention", "qkv", "o")
        layer.self_attention.relative_attention_bias = biases
        layer.self_attention.relative_attention_max_distance = reach
        if side == "decoder":
            fill_attention(layer.attention, f"{block}.1", "EncDecAttention", "q", "kv", "o")
        dense = f"{block}.{2 if side == 'decoder' else 1}"
        layer.ffn.layer_norm.gamma = joined(dense, "layer_norm")
        layer.ffn.linear_0.weight = joined(dense, "DenseReluDense.wi_0")
        layer.ffn.linear_0_noact.weight = joined(dense, "DenseReluDense.wi_1")
        layer.ffn.linear_1.weight = joined(dense, "DenseReluDense.wo")
