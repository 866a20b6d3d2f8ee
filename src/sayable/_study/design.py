"""A study's conditions, domains and prompts: a preset's, with the study's own laid over them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sayable._core.errors import InputError, suggest
from sayable._core.prompts import PLACEHOLDER, Prompt
from sayable._core.settings import validated
from sayable._core.stimuli import Condition
from sayable._study.builtin import built_in, overlaid
from sayable._study.domains import Domains
from sayable._study.schema import Definitions, DesignSpec
from sayable._study.wording import resolve_prompt

DESIGNS = ("domain-cues", "document-context")

_ALONE = (
    "Judge the natural acceptability based only on the sentence, without using any additional "
    "information."
)
_WITH_TEXT = (
    "Use the surrounding text as context to judge the natural acceptability of the sentence."
)
_WITH_CUES = (
    "Use the information given as context to judge the natural acceptability of the sentence."
)


@dataclass(frozen=True)
class Design:
    spec: DesignSpec
    conditions: tuple[Condition, ...]
    domains: Domains
    prompts: Mapping[str, Prompt]

    def prompt(self, name: str, *, where: str) -> Prompt:
        """The named prompt, once it is known to show all that the conditions provide."""
        if name not in self.prompts:
            raise InputError(f"{where}: there is no prompt {name!r}. {suggest(name, self.prompts)}")
        prompt = self.prompts[name]
        for condition in self.conditions:
            instruction = prompt.instructions.get(condition.name, condition.instruction)
            for cue in PLACEHOLDER.findall(instruction):
                if cue in self.domains.cue_names and cue not in condition.cues:
                    raise InputError(
                        f"{where}: the instruction of condition {condition.name!r} has {{{cue}}}, "
                        "which is not among that condition's cues. Add it to them."
                    )
            needed = [] if "cues" in prompt.placeholders else list(condition.cues)
            if condition.context != "none":
                needed += ["before", "after"] if condition.sides == "both" else ["before"]
            for placeholder in needed:
                if placeholder not in prompt.placeholders:
                    raise InputError(
                        f"{where}: prompt {name!r} has no {{{placeholder}}}, so the model would "
                        f"not see what condition {condition.name!r} adds. Add it to the prompt."
                    )
        return prompt


def resolve_design(own: Mapping[str, Any], *, source: str) -> Design:
    """``own`` holds the study's [design], [cues], [domains], [conditions] and [prompts]."""
    given = validated(Definitions, own, source=source)
    preset = given.design.preset
    if preset is not None and preset not in DESIGNS:
        raise InputError(
            f"{source}, design.preset: there is no preset {preset!r}. {suggest(preset, DESIGNS)}"
        )
    layers = ["domains.toml", "prompts.toml", *([f"designs/{preset}.toml"] if preset else [])]
    merged: dict[str, Any] = {}
    for layer in layers:
        merged = overlaid(merged, built_in(layer))
    usual = merged.get("design", {}).get("conditions", [])
    full = validated(Definitions, overlaid(merged, own), source=source)
    names = given.design.conditions or tuple(dict.fromkeys([*usual, *given.conditions]))
    return Design(
        spec=full.design,
        conditions=_conditions(full, names, source),
        domains=Domains(full.domains, full.cues, own=given.domains, source=source),
        prompts={name: resolve_prompt(full, name, source) for name in full.prompts},
    )


def _conditions(full: Definitions, names: tuple[str, ...], source: str) -> tuple[Condition, ...]:
    if not names:
        raise InputError(
            f'{source}: the study has no conditions. Add preset = "domain-cues" or '
            '"document-context" under [design], or define [conditions.NAME].'
        )
    for name in names:
        where = f"{source}, design.conditions"
        if name not in full.conditions:
            hint = suggest(name, full.conditions)
            raise InputError(f"{where}: there is no condition {name!r}. {hint}")
        if names.count(name) > 1:
            raise InputError(f"{where}: {name!r} is listed twice. List it once.")
        if name == "all" or not name.strip():
            raise InputError(f"{where}: {name!r} is kept for pooled results. Rename the condition.")
    return tuple(_condition(full, name, source) for name in names)


def _condition(full: Definitions, name: str, source: str) -> Condition:
    spec = full.conditions[name]
    for cue in spec.cues:
        if cue not in full.cues:
            raise InputError(
                f"{source}, conditions.{name}.cues: there is no cue {cue!r}. "
                f"{suggest(cue, full.cues)} A new cue is declared under [cues]."
            )
    for cue in PLACEHOLDER.findall(spec.prefix or ""):
        if cue not in spec.cues:
            raise InputError(
                f"{source}, conditions.{name}.prefix: {{{cue}}} is not among the condition's "
                "cues. Add it to cues, or remove it."
            )
    usual = _WITH_TEXT if spec.context != "none" else _WITH_CUES if spec.cues else _ALONE
    limits = {
        key: getattr(spec if getattr(spec, key) is not None else full.design, key)
        for key in ("context_sentences", "context_tokens")
    }
    return Condition(
        name=name,
        instruction=usual if spec.instruction is None else spec.instruction,
        cues=spec.cues,
        context=spec.context,
        sides=spec.sides or full.design.sides or "before",
        prefix=spec.prefix,
        **limits,
    )
