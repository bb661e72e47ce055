"""A real Ollama server on loopback, with the tiny model of the llama.cpp tests."""

import shutil
import socket
import subprocess
import time

import pytest

from pytest_verifier.errors import ContextOverflow, ModelUnavailable
from pytest_verifier.models.base import ModelSpec
from pytest_verifier.models.registry import create_model
from tests.support.llamacpp import MODEL, model_file
from tests.support.services import ask, question

OLLAMA = shutil.which("ollama")
CONTEXT = 1024
pytestmark = [pytest.mark.real, pytest.mark.skipif(not OLLAMA, reason="ollama is not installed")]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    home = tmp_path_factory.mktemp("ollama")
    (home / "Modelfile").write_text(f"FROM {model_file()}\nPARAMETER num_thread 1\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    env = {"HOME": home, "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    env["OLLAMA_CONTEXT_LENGTH"] = str(CONTEXT)
    with subprocess.Popen([OLLAMA, "serve"], env=env) as server:
        try:
            while server.poll() is None and subprocess.call([OLLAMA, "list"], env=env):
                time.sleep(0.2)
            subprocess.run([OLLAMA, "create", MODEL], env=env, cwd=home, check=True)
            yield f"http://{host}/v1"
        finally:
            server.terminate()


def test_logprobs_arrive(address):
    model = create_model(ModelSpec("ollama", MODEL, address, max_tokens=8))
    assert ask(model).usage.input_tokens > 300
    assert model.alternatives_seen == 20


def test_a_long_prompt_is_refused_with_the_size_of_the_context(address):
    model = create_model(ModelSpec("ollama", MODEL, address, max_tokens=8))
    with pytest.raises(ContextOverflow) as caught:
        ask(model, question("Another line of a long run.\n" * 400))
    assert caught.value.limit == CONTEXT


def test_the_endpoint_that_cuts_silently_gives_no_score(address):
    with pytest.raises(ModelUnavailable, match=f"model = ollama:{MODEL}"):
        ask(create_model(ModelSpec("openai", MODEL, address, max_tokens=8)))
