"""The tables of a study file, other than its raters."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from sayable._core.manifest import McNemar
from sayable._core.settings import Settings
from sayable._core.stimuli import ContextKind

FORMAT = 1


def _ascending(ends: tuple[int, int]) -> tuple[int, int]:
    if ends[0] >= ends[1]:
        raise ValueError("give the lowest and the highest rating, such as [0, 1] or [1, 4]")
    return ends


ScaleEnds = Annotated[tuple[int, int], AfterValidator(_ascending)]


class FileSpec(Settings):
    """A user's table, and how to read it where that cannot be detected."""

    path: str = Field(min_length=1)
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: bool | None = None

    @property
    def reading(self) -> dict[str, Any]:
        return self.model_dump(include={"encoding", "separator", "sheet", "header"})


class ItemsSpec(FileSpec):
    text: str | None = None
    id: str | None = None
    domain: str | None = None
    group: str | None = None
    before: str | None = None
    after: str | None = None
    document: str | None = None
    good: str | None = None
    bad: str | None = None
    phenomenon: str | None = None
    documents: bool = False
    language: str = "en"
    sample: PositiveInt | None = None
    url: str | None = None
    sha256: str | None = Field(None, pattern="^[0-9a-f]{64}$")


class ContextLimits(Settings):
    sides: Literal["before", "both"] | None = None
    context_sentences: NonNegativeInt | None = None
    context_tokens: NonNegativeInt | None = None


class DesignSpec(ContextLimits):
    preset: str | None = None
    conditions: tuple[str, ...] | None = Field(None, min_length=1)
    prompt: str = "kardinata"
    seed: NonNegativeInt = 24
    variants: tuple[str, ...] = ()
    variant_sample: PositiveInt = 200


class ConditionSpec(ContextLimits):
    instruction: str | None = None
    cues: tuple[str, ...] = ()
    context: ContextKind = "none"
    prefix: str | None = None


class PromptSpec(Settings):
    based_on: str | None = None
    system: str = ""
    user: str | None = None
    opening: str = ""
    scale: ScaleEnds | None = None
    labels: tuple[str, ...] | None = Field(None, min_length=2)
    instructions: dict[str, str] = Field(default_factory=dict)
    shuffle_cues: bool = False


class AnalysisSpec(Settings):
    mcnemar: McNemar = "exact"
    z_scores: bool = False


class Definitions(Settings):
    """What a preset defines, and a study can add to or override key by key."""

    design: DesignSpec = DesignSpec()
    cues: dict[str, str] = Field(default_factory=dict)
    domains: dict[str, dict[str, Any]] = Field(default_factory=dict)
    conditions: dict[str, ConditionSpec] = Field(default_factory=dict)
    prompts: dict[str, PromptSpec] = Field(default_factory=dict)


class StudyFile(Definitions):
    format: int = FORMAT
    title: str = ""
    items: ItemsSpec
    raters: dict[str, dict[str, Any]] = Field(default_factory=dict)
    analysis: AnalysisSpec = AnalysisSpec()
