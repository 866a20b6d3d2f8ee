"""A real llama.cpp server on loopback, holding SmolLM2-135M-Instruct in float32.

It needs `llama-server`, `llama-quantize` and `ollama` on PATH: conda-forge's llama.cpp has no
converter from safetensors, and Ollama has one.
"""

import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROGRAMS = ("llama-server", "llama-quantize", "ollama")

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def installed():
    return all(map(shutil.which, PROGRAMS))


@contextmanager
def llama_server(folder, *, slots=1, threads=1, options=()):
    """Gives the base URL. ``folder`` needs room for 1.4 GB."""
    weights, port = _converted(Path(folder)), _free_port()
    command = [
        *("llama-server", "--model", weights, "--host", "127.0.0.1", "--port", str(port)),
        *("--threads", str(threads), "--parallel", str(slots), "--ctx-size", str(1024 * slots)),
        *options,
        # Ollama's converter does not name the pre-tokenizer, and the default splits text otherwise.
        *("--override-kv", "tokenizer.ggml.pre=str:smollm"),
    ]
    with _running(command, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"
    weights.unlink()


def _converted(folder):
    from huggingface_hub import hf_hub_download

    work, host = folder / "conversion", f"127.0.0.1:{_free_port()}"
    (work / "model").mkdir(parents=True)
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        shutil.copyfile(hf_hub_download(MODEL, name), work / "model" / name)
    (work / "Modelfile").write_text(f"FROM {work / 'model'}\n")
    own = {"HOME": str(work), "OLLAMA_MODELS": str(work / "models"), "OLLAMA_HOST": host}
    environment = os.environ | own | {"OLLAMA_NO_CLOUD": "1"}
    with _running(["ollama", "serve"], f"http://{host}/", env=environment):
        create = ["ollama", "create", "model", "-f", work / "Modelfile"]
        subprocess.run(create, env=environment, check=True, **_QUIET)
    converted = next(blob for blob in (work / "models" / "blobs").iterdir() if _is_gguf(blob))
    weights = folder / "smollm2-135m-f32.gguf"
    subprocess.run(["llama-quantize", converted, weights, "F32", "1"], check=True, **_QUIET)
    shutil.rmtree(work)
    return weights


def _is_gguf(path):
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"


@contextmanager
def _running(command, health, **options):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, **_QUIET, **options) as process:
        try:
            deadline = time.monotonic() + 120
            while True:
                with suppress(OSError), direct.open(health, timeout=5):
                    break
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start")
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
