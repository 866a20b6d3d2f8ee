"""On a real Ray, kept to the loopback address."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
from importlib.metadata import version

import pandas as pd
import psutil
import pytest
import ray

import sayable
from sayable._backends.ray.cluster import connected
from sayable._backends.ray.engine import RayEngine
from sayable._backends.ray.plan import Staffing
from sayable._backends.ray.pool import Pool
from sayable._backends.ray.worker import Assignment, Worker
from sayable._backends.settings import LocalModel
from sayable._backends.source import ModelSource, locate_model
from sayable._core.backend import Result

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_report")]

HUB = ModelSource("some/model", "0" * 40)
HEAD = """
import sys, ray
from sayable._backends.ray.cluster import start_local

start_local(num_cpus=2, num_gpus=2, object_store_memory=10**8)
print(ray.get_runtime_context().gcs_address, flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture(scope="module", autouse=True)
def ray_folder():
    # Not under tmp_path: Ray keeps sockets there, whose paths must be short.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
        yield


@pytest.fixture(scope="module")
def address(ray_folder):
    """A cluster in another process. Its two GPUs exist only in Ray's accounts."""
    environment = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HEAD], env=environment, **pipes) as head:
        yield head.stdout.readline().strip()


@pytest.fixture
def cluster(address, monkeypatch):
    assert address.startswith("127.0.0.1:")
    monkeypatch.setenv("RAY_ADDRESS", address)


class Echo:
    """Says where and how often it ran, and does what a request tells it to."""

    calls = 0

    def answer(self, requests):
        self.calls += 1
        logging.getLogger("sayable.echo").warning("Something looks odd.")
        if "refuse" in requests.values():
            raise sayable.InputError("Row 3 is wrong.")
        if "zap" in requests.values():
            os.kill(os.getpid(), signal.SIGKILL)
        place = {"pid": os.getpid(), "call": self.calls, "gpus": os.getenv("CUDA_VISIBLE_DEVICES")}
        for key, request in requests.items():
            yield {key: Result("ok", {"request": request, **place})}


def echoes(requests, **options):
    engine = RayEngine(Echo(), LocalModel(model="echo", ray=options), HUB, text=str)
    return engine.answer({f"key {n}": request for n, request in enumerate(requests)})


def same_ratings(found, expected):
    assert (expected["status"] == "ok").all() and expected["value"].nunique() > 24
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.slow
def test_a_local_ray_gives_the_same_table_though_a_worker_is_killed(
    study, tiny_chat, tmp_path, caplog
):
    expected = sayable.run(study("prompt", tiny_chat), out=tmp_path / "plain")
    others, started = set(psutil.Process().children(recursive=True)), {}

    def kill_a_worker(task, done, total):
        if task == "model" and done and not started:
            for process in set(psutil.Process().children(recursive=True)) - others:
                started[process] = " ".join(process.cmdline())
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
            next(p for p, title in started.items() if title.startswith("ray::Worker")).kill()

    path = study("prompt", tiny_chat, "ray = { workers = 2 }")
    same_ratings(sayable.run(path, out=tmp_path / "ray", progress=kill_a_worker), expected)
    assert "A Ray worker died" in caplog.text
    assert not [title for title in started.values() if "dashboard.py" in title]
    assert not ray.is_initialized()


@pytest.mark.slow
def test_a_joined_cluster_gives_the_same_scores(study, tiny_masked, tmp_path, cluster):
    settings = "device = 'cpu'\ncontext_tokens = 8\n"
    expected = sayable.run(study("probability", tiny_masked, settings), out=tmp_path / "plain")
    path = study("probability", tiny_masked, settings + "ray = {}")
    same_ratings(sayable.run(path, out=tmp_path / "ray"), expected)


def test_workers_are_no_part_of_the_identity(study, tiny_chat, tmp_path, monkeypatch):
    expected = sayable.run(study("probability", tiny_chat), out=tmp_path / "out")
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("there is nothing to do"))
    path = study("probability", tiny_chat, "ray = { workers = 7 }")
    same_ratings(sayable.run(path, out=tmp_path / "out"), expected)


def test_each_worker_keeps_its_engine_and_its_own_gpu(cluster, caplog):
    requests = [f"context {n % 8}: sentence {n}" for n in range(32)]
    batches = [pd.DataFrame(r.data for r in batch.values()) for batch in echoes(requests)]
    assert [len({text[:9] for text in batch["request"]}) for batch in batches] == [1] * 8
    found = pd.concat(batches)
    assert sorted(found["request"]) == sorted(requests)
    workers = found.groupby("pid").agg(calls=("call", "max"), gpus=("gpus", "first"))
    assert workers["calls"].sum() == 8
    assert workers["gpus"].is_unique and set(workers["gpus"]) <= {"0", "1"}
    assert caplog.text.count("Something looks odd.") == 1


def test_an_input_error_reaches_the_user_as_itself(cluster):
    with pytest.raises(sayable.InputError) as caught:
        list(echoes(["refuse"]))
    assert type(caught.value) is sayable.InputError and str(caught.value) == "Row 3 is wrong."


@pytest.mark.slow
def test_requests_that_kill_every_worker_stop_the_run_after_the_others(cluster):
    done = []
    with connected(), pytest.raises(sayable.StoppedError, match="3 Ray workers died"):
        assignment = Assignment(Echo(), HUB, version("sayable"), uses_gpu=False)
        for batch in Pool(assignment, Staffing(1, 1, 0, 1)).answer([{"a": "zap"}, {"b": "fine"}]):
            done += batch
    assert done == ["b"]


def test_a_callers_session_stays_open_and_workers_without_room_hold_nothing_up(cluster):
    with connected():
        found = [r for b in echoes("abcdefgh", workers=4, gpus_per_worker=2) for r in b.values()]
        assert ray.is_initialized()
    assert len(found) == 8
    assert {frozenset(result.data["gpus"].split(",")) for result in found} == {frozenset("01")}


def test_a_bad_address_is_an_input_error(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1")
    with pytest.raises(sayable.InputError, match=r"RAY_ADDRESS names \(127.0.0.1\)"), connected():
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(sayable.InputError, match=r"\[ray\]"):
        RayEngine(Echo(), LocalModel(model="echo", ray={}), HUB, text=str).verify([])


def test_a_worker_refuses_another_model_or_release(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sayable"), "handlers", [])
    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
    (tmp_path / "config.json").write_text("{}")
    source = locate_model(str(tmp_path))
    worker = Worker(Assignment(Echo(), source, version("sayable"), uses_gpu=True))
    worker.ready()
    (tmp_path / "config.json").write_text('{"changed": true}')
    with pytest.raises(sayable.InputError, match="holds another model"):
        worker.ready()
    with pytest.raises(sayable.InputError, match="same version"):
        Worker(Assignment(Echo(), HUB, "0.0.0", uses_gpu=True)).ready()
