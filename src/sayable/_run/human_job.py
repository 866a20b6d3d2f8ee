"""People's part of a run."""

import pandas as pd

from sayable._core.manifest import PromptExample
from sayable._core.progress import Progress
from sayable._run.engines import Resources
from sayable._run.job import Rated
from sayable._study.human import HumanSpec
from sayable._study.study import Study


class HumanJob:
    def __init__(self, study: Study, name: str, spec: HumanSpec, resources: Resources) -> None:
        raise NotImplementedError

    def plan(self) -> pd.DataFrame:
        raise NotImplementedError

    def prompts(self) -> tuple[PromptExample, ...]:
        return ()

    def verify(self) -> None:
        raise NotImplementedError

    def complete(self, progress: Progress) -> None:
        raise NotImplementedError

    def collect(self) -> Rated:
        raise NotImplementedError
