"""A real llama.cpp server on loopback. Its model is tiny: trust its protocol, not its judgement."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

HUB_ID = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "smollm2"

# A process of its own keeps the server's logs and threads out of the tests, and it ends with
# them, because it waits for its standard input to close.
_SERVE = """
import os, sys, xllamacpp
params = xllamacpp.CommonParams()
params.model.path, params.n_ctx, params.n_parallel = sys.argv[1], *map(int, sys.argv[2:])
params.port = 0
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
server = xllamacpp.Server(params)
print(server.listening_address, flush=True)
sys.stdin.read()
os._exit(0)
"""


@contextmanager
def llama_server(context=2048, slots=2):
    """Yield the base URL of a server with `slots` slots of `context` tokens each."""
    command = [sys.executable, "-c", _SERVE, str(model_file()), str(context * slots), str(slots)]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True) as server,
    ):
        address = next((line.strip() for line in server.stdout if line.startswith("http")), None)
        if address is None:
            log.seek(0)
            raise RuntimeError(f"llama.cpp did not start:\n{log.read()}")
        yield f"{address}/v1"


def model_file():
    from huggingface_hub import cached_assets_path

    path = cached_assets_path("pytest-verifier", subfolder="tests") / f"{MODEL}.gguf"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            _convert(path.with_suffix(".partial"))
            path.with_suffix(".partial").rename(path)
    return path


def _convert(path):
    import gguf
    import numpy as np
    from huggingface_hub import snapshot_download
    from safetensors import deserialize

    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    folder = Path(snapshot_download(HUB_ID, allow_patterns=files))
    config = json.loads((folder / "config.json").read_bytes())
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in deserialize((folder / "model.safetensors").read_bytes()):
        # numpy has no bfloat16, which is the upper half of a float32.
        bits = np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16
        tensor = bits.view(np.float32).reshape(stored["shape"])
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp interleaves the two halves of each head for its rotary embedding.
            halves = tensor.reshape(count, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        name = names.get_name(name, try_suffixes=[".weight"])
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
