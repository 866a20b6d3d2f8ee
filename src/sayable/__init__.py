"""Measure how acceptable sentences are, and how context changes that.

The names in ``__all__`` are the public interface. Everything else may change.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from sayable._core.errors import InputError, SayableError, StoppedError

if TYPE_CHECKING:
    from sayable._run.corpora import Corpus, corpus
    from sayable._run.demonstration import demo
    from sayable._run.fitting import fit
    from sayable._run.judging import judge
    from sayable._run.predicting import predict
    from sayable._run.reporting import report
    from sayable._run.roundtrips import roundtrip
    from sayable._run.scoring import score
    from sayable._run.serving import serve
    from sayable._run.starters import init
    from sayable._run.studies import Check, check, run
    from sayable._run.surprisals import plot_surprisal, surprisal
    from sayable._run.training import topics, train

__all__ = [
    "Check",
    "Corpus",
    "InputError",
    "SayableError",
    "StoppedError",
    "check",
    "corpus",
    "demo",
    "fit",
    "init",
    "judge",
    "plot_surprisal",
    "predict",
    "report",
    "roundtrip",
    "run",
    "score",
    "serve",
    "surprisal",
    "topics",
    "train",
]

# Imported on first use, so that `sayable --help` waits for neither pandas nor torch.
_MODULES = {
    "Check": "studies",
    "Corpus": "corpora",
    "check": "studies",
    "corpus": "corpora",
    "demo": "demonstration",
    "fit": "fitting",
    "init": "starters",
    "judge": "judging",
    "plot_surprisal": "surprisals",
    "predict": "predicting",
    "report": "reporting",
    "roundtrip": "roundtrips",
    "run": "studies",
    "score": "scoring",
    "serve": "serving",
    "surprisal": "surprisals",
    "topics": "training",
    "train": "training",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'sayable' has no attribute {name!r}")
        return getattr(_import_module(f"sayable._run.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
