"""The conditions that people's answers from outside may name."""

from sayable._core.errors import InputError, suggest
from sayable._study.builtin import built_in
from sayable._study.study import Study


def condition_in_use(study: Study, name: str, where: str, fix: str = "") -> str | None:
    """The name, or None for a condition that is defined but left out of the study."""
    names = [condition.name for condition in study.conditions]
    if name not in names and name not in defined_conditions(study):
        raise InputError(
            f"{where}: the study has no condition {name!r}. {suggest(name, names)}{fix}"
        )
    return name if name in names else None


def defined_conditions(study: Study) -> list[str]:
    """Every condition of the preset and the study, whether or not it is in use."""
    preset = study.design.spec.preset
    usual = built_in(f"designs/{preset}.toml")["conditions"] if preset else {}
    return [*usual, *study.file.conditions]
