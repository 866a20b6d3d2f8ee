"""Where and how a model that we load ourselves computes."""

from typing import Literal

from pydantic import Field, PositiveInt

from sayable._core.settings import Settings


class LocalModel(Settings):
    model: str = Field(min_length=1)
    revision: str | None = None
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    batch_tokens: PositiveInt | None = None
