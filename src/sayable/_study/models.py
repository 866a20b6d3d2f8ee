"""The settings of raters that are models."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from sayable._core.settings import Settings
from sayable._study.compute import LocalModel
from sayable._study.schema import FileSpec


class CalibrationSpec(FileSpec):
    """Labelled sentences, apart from the study's items, on which a threshold is chosen."""

    text: str | None = None
    label: str = "label"


class JudgeSpec(Settings):
    """What local and hosted judges have in common."""

    kind: Literal["prompt"] = "prompt"
    model: str = Field(min_length=1)
    prompt: str | None = None
    threshold: float | None = Field(None, gt=0, lt=1)
    calibration: CalibrationSpec | None = None
    variants: tuple[str, ...] | None = None
    reference: str | None = None
    context_tokens: NonNegativeInt | None = None

    @property
    def answers_per_question(self) -> int:
        return 1

    @field_validator("calibration", mode="before")
    @classmethod
    def _path_alone(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_threshold(self) -> "JudgeSpec":
        if self.threshold is not None and self.calibration is not None:
            raise ValueError("threshold and calibration exclude each other. Keep one")
        return self

    @classmethod
    def hint_for(cls, key: str, known: list[str]) -> str:
        if key in ("api_key", "key", "token"):
            return "Keep the key in an environment variable, and name that in api_key_env."
        return super().hint_for(key, [*known, "base_url"])


class LocalJudgeSpec(JudgeSpec, LocalModel):
    mode: Literal["read-out", "generate"] = "read-out"
    max_tokens: PositiveInt = 32

    @field_validator("mode", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Any:
        return "read-out" if value in ("readout", "read_out") else value


class ScorerSpec(LocalModel):
    kind: Literal["probability"] = "probability"
    architecture: Literal["causal", "masked"] | None = None
    masking: Literal["original", "within-word"] = "original"
    unigrams: str | None = None
    language: str | None = None
    unit: Literal["word", "token"] = "word"
    end_token: bool = False
    context_tokens: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _tokens_need_a_corpus(self) -> "ScorerSpec":
        if self.unit == "token" and self.unigrams is None:
            raise ValueError("unigrams by token are counted in a corpus. Name one as unigrams")
        return self

    @classmethod
    def hint_for(cls, key: str, known: list[str]) -> str:
        if key == "base_url":
            return (
                "A chat endpoint cannot give a sentence's probability. Name a Hub model or a "
                'folder, or ask the endpoint for judgements with kind = "prompt".'
            )
        return super().hint_for(key, known)
