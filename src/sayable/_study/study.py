"""A study, read from its file and checked as a whole."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sayable._core.errors import InputError, suggest
from sayable._core.files import PathLike
from sayable._core.settings import read_toml, validated
from sayable._core.stimuli import Condition, Cue, Item, Stimulus
from sayable._study.contexts import contexts
from sayable._study.design import Design, resolve_design
from sayable._study.download import ensure_file
from sayable._study.items import ItemSet, read_items, sampled
from sayable._study.models import JudgeSpec
from sayable._study.raters import RaterSpec, rater_spec
from sayable._study.schema import FORMAT, Definitions, StudyFile


@dataclass(frozen=True)
class Study:
    """``items`` are those to rate; ``item_set`` holds all of the file, sampled or not."""

    source: str
    folder: Path
    file: StudyFile
    design: Design
    item_set: ItemSet
    items: tuple[Item, ...]
    raters: Mapping[str, RaterSpec]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.design.conditions

    @property
    def seed(self) -> int:
        return self.design.spec.seed

    def locate(self, path: str) -> Path:
        """A path in the study file, which is relative to that file."""
        return self.folder / Path(path).expanduser()

    @cached_property
    def stimuli(self) -> dict[str, list[Stimulus]]:
        """Every item under every condition, by the condition's name."""
        return {c.name: self.resolve(self.item_set, self.items, c) for c in self.conditions}

    @cached_property
    def subsample(self) -> frozenset[str]:
        """The ids of the items on which prompt variants and model families are checked."""
        size = self.design.spec.variant_sample
        return frozenset(i.id for i in sampled(self.item_set, self.items, size, seed=self.seed))

    def resolve(
        self, item_set: ItemSet, items: Sequence[Item], condition: Condition
    ) -> list[Stimulus]:
        cues: dict[str, tuple[Cue, ...]] = {}
        for item in items:
            if item.domain not in cues:
                where = item_set.where(item)
                cues[item.domain] = self.design.domains.cues(item.domain, condition, where=where)
        language = self.file.items.language
        shown = contexts(items, condition, pool=item_set.items, seed=self.seed, language=language)
        return [
            Stimulus(item, condition, cues[item.domain], before, after)
            for item, (before, after) in zip(items, shown, strict=True)
        ]

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        return (*self._repeats(), *self._missing_contexts())

    def _missing_contexts(self) -> tuple[str, ...]:
        bare = sum(not item.before for item in self.items)
        if not bare or all(condition.context == "none" for condition in self.conditions):
            return ()
        return (
            f"{bare:,} of {len(self.items):,} items have no text before them. They count under "
            "the conditions with context too, which dilutes its effect.",
        )

    def _repeats(self) -> tuple[str, ...]:
        counts = Counter((i.domain, i.text, i.before) for i in self.items)
        repeats = sum(counts.values()) - len(counts)
        grouped = len({(i.domain, i.text, i.before, i.group) for i in self.items}) == len(counts)
        if not repeats or grouped:
            return ()
        return (
            f"{repeats:,} of {len(self.items):,} items repeat an earlier sentence of their domain. "
            "Each counts as an item of its own, which makes intervals too narrow: remove the "
            "repeats, or give them one group.",
        )


def load_study(path: PathLike) -> Study:
    """Read a study and its items, and refuse anything that would fail later."""
    path = Path(path)
    if path.is_dir():
        path = path / "study.toml"
    settings, source = read_toml(path), str(path)
    if isinstance(version := settings.get("format"), int) and version > FORMAT:
        raise InputError(f"{source} has format {version}, from a newer sayable. Upgrade sayable.")
    file = validated(StudyFile, settings, source=source)
    own = {key: settings[key] for key in Definitions.model_fields if key in settings}
    design = resolve_design(own, source=source)
    raters = _raters(file, source)
    items_path = path.parent / Path(file.items.path).expanduser()
    ensure_file(items_path, file.items, source=source)
    item_set = _one_spelling(read_items(items_path, file.items), design)
    items = item_set.items
    for item in items:
        if not item.text:
            raise InputError(
                f"{item_set.where(item)}: the sentence is empty. Fill it in or remove the row."
            )
    if file.items.sample:
        items = sampled(item_set, items, file.items.sample, seed=design.spec.seed)
    study = Study(source, path.parent, file, design, item_set, items, raters)
    _check_contexts(study)
    return study


def _one_spelling(item_set: ItemSet, design: Design) -> ItemSet:
    """Give each domain the first spelling that the file has for it, so that none is split."""
    first: dict[str, str] = {}
    spellings = {
        name: first.setdefault(design.domains.identify(name), name)
        for name in dict.fromkeys(item.domain for item in item_set.items)
    }
    items = tuple(replace(item, domain=spellings[item.domain]) for item in item_set.items)
    return replace(item_set, items=items)


def _raters(file: StudyFile, source: str) -> dict[str, RaterSpec]:
    if not file.raters:
        raise InputError(
            f"{source}: the study has no raters. Add [raters.NAME] with a kind and a model."
        )
    raters = {
        name: rater_spec(settings, source=source, at=f"raters.{name}")
        for name, settings in file.raters.items()
    }
    judges = {name: spec for name, spec in raters.items() if isinstance(spec, JudgeSpec)}
    main = [name for name, spec in judges.items() if spec.reference is None]
    for name, spec in judges.items():
        if spec.reference is not None and spec.reference not in main:
            raise InputError(
                f"{source}, raters.{name}.reference: {spec.reference!r} is not a judge without a "
                f"reference of its own. {suggest(spec.reference, main)}"
            )
    return raters


def _check_contexts(study: Study) -> None:
    has_context = any(item.before or item.after for item in study.items)
    for condition in study.conditions:
        stimuli = study.stimuli[condition.name]
        only_people = all(spec.kind == "human" for spec in study.raters.values())
        if condition.context == "none" or only_people or condition.context_sentences == 0:
            continue
        if not any(stimulus.before or stimulus.after for stimulus in stimuli):
            fix = 'Set sides = "both"' if has_context else 'Name its column with before = "..."'
            raise InputError(
                f"{study.source}: condition {condition.name!r} shows the text before a sentence, "
                f"but no item of {study.item_set.table.name} has any. {fix}, or leave the "
                "condition out."
            )
