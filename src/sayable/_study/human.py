"""The settings of a rater that is a group of people."""

from typing import Literal

from sayable._core.settings import Settings
from sayable._study.schema import ScaleEnds


class HumanSpec(Settings):
    kind: Literal["human"] = "human"
    scale: ScaleEnds = (1, 4)
    columns: dict[str, str] | None = None
    path: str | None = None
    format: str | None = None
