"""Choosing the back end for a model rater."""

import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from sayable._core.backend import Engine
from sayable._core.prompts import Question
from sayable._inference.local import LazyModel
from sayable._inference.source import ModelSource, locate_model
from sayable._judges.local import LocalJudgeEngine
from sayable._scorers.local import LocalScorerEngine
from sayable._scorers.passages import Passage
from sayable._store.facts import Facts
from sayable._study.compute import LocalModel
from sayable._study.models import JudgeSpec, LocalJudgeSpec, ScorerSpec


@dataclass(frozen=True)
class Resources:
    """What the raters of one run share. ``folder`` is where the study's own paths start."""

    store: sqlite3.Connection
    folder: Path = field(default_factory=Path)


def judge_engine(spec: JudgeSpec, resources: Resources) -> Engine[Question]:
    if isinstance(spec, LocalJudgeSpec):
        return LocalJudgeEngine(lazy_model(spec, resources), spec)
    raise NotImplementedError


def scorer_engine(spec: ScorerSpec, resources: Resources) -> Engine[Passage]:
    return LocalScorerEngine(lazy_model(spec, resources), spec)


def lazy_model(spec: LocalModel, resources: Resources) -> LazyModel:
    source = model_source(spec, resources)
    return LazyModel(source, device=spec.device, dtype=spec.dtype, batch_tokens=spec.batch_tokens)


def model_source(spec: LocalModel, resources: Resources) -> ModelSource:
    """The model, held to what this store first found under its name."""
    facts, name = Facts(resources.store), f"model {spec.model}@{spec.revision or ''}"
    known = facts.get(name)
    source = locate_model(spec.model, spec.revision, folder=resources.folder, known=known)
    if source.record != known:
        facts.put(name, source.record)
    return source
