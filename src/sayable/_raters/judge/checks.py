"""A judge's two controls that are no ratings of the study: competence, and other labels.

Their answers go into the manifest, so that no program takes them for rows of a condition.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sayable._core.backend import Result
from sayable._core.errors import InputError
from sayable._core.manifest import Competence, Relabelled
from sayable._core.measures import LABEL_SHARE, P_ACCEPTABLE, P_PREFERRED, RATING, rates_an_item
from sayable._core.prompts import Question
from sayable._core.ratings import ORIGINAL
from sayable._core.stimuli import Stimulus
from sayable._io.items import ItemSet
from sayable._raters.cautions import mostly_foreign
from sayable._raters.judge.labelled import BUILT_IN, read_labelled
from sayable._raters.judge.relabelling import OTHER_LABELS
from sayable._raters.judge.rendering import Questions
from sayable._raters.judge.settings import JudgeSpec, LabelledSpec
from sayable._raters.judge.verdicts import Verdict, verdict
from sayable._raters.judge.watch import NEXT_TO_NONE
from sayable._raters.materials import Materials

# Sentences from all domains together: enough for the sign of a clear effect.
_LABEL_SAMPLE = 48

COMPETENCE = "competence"


class Checks:
    """``add`` takes a question into the judge's work, and gives its key."""

    def __init__(
        self,
        study: Materials,
        spec: JudgeSpec,
        questions: Questions,
        folder: Path,
        add: Callable[[Question], str],
    ) -> None:
        self._questions = questions
        self._known: list[str] = []
        if (source := _labelled_source(study, spec, questions)) is not None:
            self._labelled = found = read_labelled(study, source, folder, ours="competence.tsv")
            condition = study.design.alone if found.built_in else study.conditions[0]
            stimuli = study.resolve(found.item_set, found.item_set.items, condition)
            if questions.prompts[ORIGINAL].compares:
                asked, self._good = _in_one_order(questions, stimuli, found.item_set)
            else:
                asked = [questions.about(s, items=found.item_set) for s in stimuli]
                self._good = found.good.tolist()
            self._known = list(map(add, asked))
        self._relabelled: list[tuple[Stimulus, str]] = []
        # In a pair's two orders, each label already stands for each sentence.
        relabels = questions.relabelled and not questions.prompts[ORIGINAL].compares
        if study.controlled and relabels and spec.reference is None:
            self._relabelled = [
                (stimulus, add(questions.about(stimulus, OTHER_LABELS)))
                for stimulus in _label_sample(study)
            ]

    def places(self) -> dict[str, tuple[str, str]]:
        """By key, the condition and variant under which a plan counts the question."""
        places = {key: (stimulus.shown_as, OTHER_LABELS) for stimulus, key in self._relabelled}
        return places | dict.fromkeys(self._known, (COMPETENCE, ORIGINAL))

    def competence(
        self, result: Callable[[str], Result], threshold: float | None
    ) -> Competence | None:
        if not self._known:
            return None
        prompt = self._questions.prompts[ORIGINAL]
        good: dict[str, list[float]] = defaultdict(list)
        bad: dict[str, list[float]] = defaultdict(list)
        for key, is_good in zip(self._known, self._good, strict=True):
            for measure, value in _values(verdict(result(key), prompt, threshold=threshold)):
                name = P_PREFERRED if prompt.compares and measure == P_ACCEPTABLE else measure
                (good if is_good else bad)[name].append(value)
        return Competence(self._labelled.origin, dict(good), dict(bad), self._labelled.built_in)

    def relabelled(self, result: Callable[[str], Result]) -> Relabelled | None:
        """No threshold is applied: it was chosen for the original labels."""
        if not self._relabelled or (prompt := self._questions.relabelled) is None:
            return None
        values: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        for stimulus, key in self._relabelled:
            found = verdict(result(key), prompt)
            if found.measures.get(LABEL_SHARE, 1) >= NEXT_TO_NONE:
                for measure, value in _values(found):
                    values[measure][stimulus.shown_as][stimulus.item.id] = value
        return Relabelled(prompt.labels, {name: dict(own) for name, own in values.items()})


def _in_one_order(
    questions: Questions, stimuli: Sequence[Stimulus], items: ItemSet
) -> tuple[list[Question], list[bool]]:
    """A question for each pair, and whether its second sentence, which the judge's value is of, is
    the good one. The other order's answer would not be independent of it."""
    if len(items.pairs) < 2:
        raise InputError(
            f"{items.table.name}: a judge that compares two sentences is tested on minimal pairs. "
            "Give competence a file of several, with the columns good and bad."
        )
    asked, good_is_second = [], [n % 2 == 1 for n in range(len(items.pairs))]
    for good, bad, turned in zip(stimuli[::2], stimuli[1::2], good_is_second, strict=True):
        asked.append(
            questions.about(good, items=items, pair=(bad, good) if turned else (good, bad))
        )
    return asked, good_is_second


def _labelled_source(
    study: Materials, spec: JudgeSpec, questions: Questions
) -> LabelledSpec | None:
    """Our sentences test only a judge of acceptability, and only in English."""
    if spec.competence is not None:
        return spec.competence
    if not study.controlled:
        return None
    texts = [item.text for item in study.items]
    stated = "language" in study.items_spec.model_fields_set
    english = study.items_spec.language.startswith("en") and (
        stated or not mostly_foreign(texts, "en")
    )
    if english and questions.prompts[ORIGINAL].built_in:
        return LabelledSpec(path=BUILT_IN)
    if spec.calibration is not None and spec.calibration.path == BUILT_IN and not english:
        return None
    return spec.calibration


def _label_sample(study: Materials) -> list[Stimulus]:
    domains = {item.domain for item in study.items}
    size = min(max(2, _LABEL_SAMPLE // len(domains)), study.design.variant_sample)
    chosen = study.sample(size)
    shown = [*(s for stimuli in study.stimuli.values() for s in stimuli), *study.controls]
    return [stimulus for stimulus in shown if stimulus.item.id in chosen]


def _values(found: Verdict) -> Iterator[tuple[str, float]]:
    if found.rating is not None:
        yield RATING, found.rating
    yield from ((name, value) for name, value in found.measures.items() if rates_an_item(name))
