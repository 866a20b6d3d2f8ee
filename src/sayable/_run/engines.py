"""Choosing the back end for a model rater."""

import sqlite3
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sayable._core.backend import Engine
from sayable._core.errors import InputError
from sayable._core.prompts import Question
from sayable._inference.local import LazyModel
from sayable._inference.source import ModelSource, locate_model
from sayable._inference.vllm_model import VllmModel
from sayable._inference.vllm_precision import Saved, read_saved
from sayable._judges.hosted.budget import Budget
from sayable._judges.hosted.engine import HostedJudgeEngine
from sayable._judges.local import LocalJudgeEngine
from sayable._recurrent.folder import is_trained_folder
from sayable._run.ray_actors.engine import RayEngine
from sayable._scorers.local import LocalScorerEngine
from sayable._scorers.passages import Passage
from sayable._scorers.recurrent import RecurrentScorerEngine
from sayable._store.facts import Facts
from sayable._study.compute import LocalModel
from sayable._study.hosted import HostedJudgeSpec
from sayable._study.models import JudgeSpec, LocalJudgeSpec, ScorerSpec


@dataclass(frozen=True)
class Resources:
    """What the raters of one run share. ``folder`` is where the study's own paths start."""

    store: sqlite3.Connection
    folder: Path = field(default_factory=Path)
    budget: Budget = field(default_factory=Budget)


def judge_engine(spec: JudgeSpec, resources: Resources) -> Engine[Question]:
    if isinstance(spec, LocalJudgeSpec):
        engine = LocalJudgeEngine(lazy_model(spec, resources), spec)
        if spec.ray is None:
            return engine
        return RayEngine(engine, spec, engine.model.source, text=lambda q: f"{q.system}\n{q.user}")
    assert isinstance(spec, HostedJudgeSpec)
    return HostedJudgeEngine(spec, resources.store, resources.budget)


def scorer_engine(spec: ScorerSpec, resources: Resources) -> Engine[Passage]:
    if is_trained_folder((source := model_source(spec, resources)).folder):
        return RecurrentScorerEngine(source, spec)
    engine = LocalScorerEngine(lazy_model(spec, resources), spec)
    if spec.ray is None:
        return engine
    return RayEngine(
        engine, spec, engine.model.source, text=lambda p: f"{p.prefix}\n{p.before}\n{p.text}"
    )


def lazy_model(spec: LocalModel, resources: Resources) -> LazyModel:
    source = model_source(spec, resources)
    if is_trained_folder(source.folder):
        raise InputError(
            f"{spec.model!r} was made by `sayable train`, and cannot follow a prompt. Use it with "
            '`sayable score`, or as kind = "probability".'
        )
    if spec.backend == "vllm":
        return _vllm_model(spec, source, Facts(resources.store))
    # Under Ray the GPUs are the workers', who find theirs; this machine needs none.
    device = "auto" if spec.ray is not None and spec.device == "cuda" else spec.device
    return LazyModel(source, device=device, dtype=spec.dtype, batch_tokens=spec.batch_tokens)


def _vllm_model(spec: LocalModel, source: ModelSource, facts: Facts) -> VllmModel:
    # Kept in the store, so that a finished run needs neither the model nor the network.
    name = f"weights {source.version}"
    if (saved := facts.get(name)) is None:
        facts.put(name, saved := asdict(read_saved(source)))
    return VllmModel(
        source,
        Saved(**saved),
        options=spec.vllm.model_dump(exclude_none=True),
        dtype=spec.dtype,
        batch_tokens=spec.batch_tokens,
        gpus=spec.vllm.gpus if spec.ray is None else 0,
    )


def model_source(spec: LocalModel, resources: Resources) -> ModelSource:
    """The model, held to what this store first found under its name."""
    facts, name = Facts(resources.store), f"model {spec.model}@{spec.revision or ''}"
    known = facts.get(name)
    source = locate_model(spec.model, spec.revision, folder=resources.folder, known=known)
    if source.record != known:
        facts.put(name, source.record)
    return source
