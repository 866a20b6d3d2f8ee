"""The settings of a judge behind an OpenAI-compatible endpoint."""

from pydantic import PositiveInt

from sayable._study.models import JudgeSpec


class HostedJudgeSpec(JudgeSpec):
    base_url: str
    api_key_env: str | None = None
    concurrency: PositiveInt = 16
