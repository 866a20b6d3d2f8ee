"""A scorer's engine and its unigram model, which together give the measures."""

from pathlib import Path

from sayable._core.backend import Engine
from sayable._core.progress import Progress
from sayable._core.ratings import CONTEXT_DROPPED, Status
from sayable._run.cautions import unknown_tokens
from sayable._run.engines import Resources, lazy_model, scorer_engine
from sayable._run.work import Work
from sayable._scorers.counting import CorpusUnigrams
from sayable._scorers.measures import measures
from sayable._scorers.passages import Passage
from sayable._scorers.recurrent import RecurrentScorerEngine
from sayable._scorers.recurrent_unigrams import trained_unigrams
from sayable._scorers.unigrams import Unigrams, WordFrequencies
from sayable._store.facts import Facts
from sayable._study.models import ScorerSpec


class Scorer:
    def __init__(self, spec: ScorerSpec, resources: Resources, *, language: str) -> None:
        self.work = Work(scorer_engine(spec, resources), resources.store)
        self.unigrams = _unigrams(self.work.engine, spec, resources, language)
        self._spec = spec
        self._counts_ends = not isinstance(self.unigrams, CorpusUnigrams)
        # Learnt from the stored results, since a finished run does not look at the model.
        self._masked = False
        self._with_unknown = 0

    @property
    def signature(self) -> str:
        limit = self._spec.context_tokens
        parts = (
            self.work.engine.signature,
            "pll" if self._masked else "",
            "" if limit is None else f"context:{limit}",
            self.unigrams.signature,
        )
        return "|".join(filter(None, parts))

    @property
    def method(self) -> str:
        quantity = "log probability" + (", end token included" if self._spec.end_token else "")
        if self._masked:
            quantity = f"pseudo-log-likelihood, with {self._spec.masking} masking"
        return (
            f"scored each sentence by its {quantity}, normalised by its length and by "
            f"{self.unigrams.description}"
        )

    def warnings(self, name: str) -> tuple[str, ...]:
        return unknown_tokens(name, self._with_unknown)

    def complete(self, task: str, progress: Progress) -> None:
        self.unigrams.load(progress)
        self.work.complete(task, progress)

    def measures(
        self, key: str, morcela: tuple[float, float] | None = None
    ) -> tuple[Status, dict[str, float]]:
        result = self.work.result(key)
        if result.status != "ok":
            return result.status, {}
        data = result.data
        self._masked |= data.get("masked", False)
        self._with_unknown += bool(data.get("unknown"))
        # A corpus holds no end tokens, so that one would count as the rarest of all.
        own = data["ids"][:-1] if self._spec.end_token and not self._counts_ends else data["ids"]
        unigrams = self.unigrams.logprobs(self.work.requests[key].text, own)
        counts = {"tokens": len(data["ids"]), CONTEXT_DROPPED: data[CONTEXT_DROPPED]}
        return "ok", measures(data["logprobs"], unigrams, morcela) | counts


def _unigrams(
    engine: Engine[Passage], spec: ScorerSpec, resources: Resources, language: str
) -> Unigrams:
    by_word = spec.unit == "word" and "unit" in spec.model_fields_set
    if isinstance(engine, RecurrentScorerEngine) and not by_word:
        other = (
            None if spec.unigrams is None else resources.folder / Path(spec.unigrams).expanduser()
        )
        return trained_unigrams(engine, other, Facts(resources.store))
    if spec.unigrams is None:
        return WordFrequencies(language)
    tokenizer = lazy_model(spec, resources) if spec.unit == "token" else None
    corpus = resources.folder / Path(spec.unigrams).expanduser()
    return CorpusUnigrams(corpus, Facts(resources.store), language=language, model=tokenizer)
