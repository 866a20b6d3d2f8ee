"""A judge that chooses between two sentences, each pair in both orders."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from sayable._core.errors import InputError
from sayable._core.measures import P_ACCEPTABLE, P_PREFERRED, PREFERRED
from sayable._core.ratings import ORIGINAL, Status
from sayable._core.stimuli import Stimulus
from sayable._raters.judge.rater import JudgeJob, Trial
from sayable._raters.judge.settings import JudgeSpec
from sayable._raters.judge.verdicts import Verdict
from sayable._raters.materials import Materials
from sayable._raters.rater import Rated, Resources, Row, row_start

# Beyond this, a group is a document or a category, and its pairs would be too many.
_MOST_VERSIONS = 12


class PairwiseJob(JudgeJob):
    """Compares every two versions of a sentence. The first label is the first sentence's.

    ``collect`` leaves ``pairs``, which has a row for each pair in each condition and repeat: the
    ``share`` of its two orders in which ``first`` won, its mean chance ``p`` of winning, and the
    share in which whatever stood first won. One order alone counts for nothing.
    """

    pairs: pd.DataFrame

    def _lay_out(self) -> Iterator[Trial]:
        spec = self._spec
        of_one = (spec.threshold, spec.calibration, spec.reference)
        if any(of_one) or len(self._prompts) > 1:
            raise InputError(
                f"{self._where}: a prompt with {{first}} and {{second}} takes no threshold, "
                "calibration, variants or reference. Remove them, and set variants = []."
            )
        for pair in (pair for group in self._versions() for pair in combinations(group, 2)):
            one, other = ((s.before, s.after, self._questions.cells(s)) for s in pair)
            if one != other:
                rows = " and ".join(self._study.item_set.where(s.item) for s in pair)
                raise InputError(
                    f"{rows} are to be compared, but differ in their context or in a column that "
                    "the prompt shows. It can show only one: group rows that share these."
                )
            for repeat in range(spec.answers_per_question):
                for order in (pair, pair[::-1]):
                    key = self._cache.add(self._questions.about(pair[0], repeat=repeat, pair=order))
                    yield Trial(order[0], ORIGINAL, repeat, key, order[1])

    def _shown(self) -> list[Stimulus]:
        """A cue cannot raise both sentences, so a control needs to know which is the good one."""
        study = self._study
        controls = study.controls if study.item_set.pairs else []
        return [*(one for stimuli in study.stimuli.values() for one in stimuli), *controls]

    def _versions(self) -> list[list[Stimulus]]:
        item_set, groups = self._study.item_set, defaultdict(list)
        for stimulus in self._shown():
            if (item := stimulus.item).text and not item.filler:
                # Rows that are pairs may have a group too, which says what is not independent.
                group = item_set.rows[item.id] if item_set.pairs else item.group
                groups[stimulus.shown_as, item.domain, group].append(stimulus)
        if not 2 <= (largest := max(map(len, groups.values()), default=0)) <= _MOST_VERSIONS:
            raise InputError(
                f"{self._where}: a prompt with {{first}} and {{second}} compares the 2 to "
                f"{_MOST_VERSIONS} sentences of a group, and the largest here has {largest}. Name "
                "two columns with --pair; in a study, good and bad, or group, under [items]."
            )
        return list(groups.values())

    def _both_orders(self, verdicts: list[Verdict]) -> pd.DataFrame:
        low, rows = self._prompts[ORIGINAL].scale.low, []
        seconds = [np.nan if found.rating is None else found.rating - low for found in verdicts]
        chances = [found.measures.get(P_ACCEPTABLE, np.nan) for found in verdicts]
        # The two orders of a pair are neighbours.
        for ahead in range(0, len(verdicts), 2):
            behind = ahead + 1
            first, second = self._trials[ahead].stimulus, self._trials[behind].stimulus
            statuses = (verdicts[ahead].status, verdicts[behind].status)
            rows.append(
                {
                    "condition": first.shown_as,
                    "first": first.item.id,
                    "second": second.item.id,
                    "group": first.item.group,
                    "share": (1 - seconds[ahead] + seconds[behind]) / 2,
                    "p": (1 - chances[ahead] + chances[behind]) / 2,
                    "first_position": 1 - (seconds[ahead] + seconds[behind]) / 2,
                    "status": _worst(statuses),
                }
            )
        return pd.DataFrame(rows)

    def _rows(self, verdicts: list[Verdict]) -> Iterator[Row]:
        self.pairs, wins = self._both_orders(verdicts), defaultdict(list)
        for pair in self.pairs.itertuples():
            wins[pair.condition, pair.first].append((pair.share, pair.p, pair.status))
            wins[pair.condition, pair.second].append((1 - pair.share, 1 - pair.p, pair.status))
        for stimulus in self._shown():
            if won := wins.get((stimulus.shown_as, stimulus.item.id)):
                shares, chances, statuses = zip(*won, strict=True)
                start = (*row_start(stimulus), ORIGINAL, self._name, "")
                yield (*start, PREFERRED, float(np.mean(shares)), _worst(statuses))
                if not np.isnan(chance := float(np.mean(chances))):
                    yield (*start, P_PREFERRED, chance, "ok")

    def collect(self) -> Rated:
        rated = super().collect()
        bias = position_bias(self.pairs[self.pairs["condition"].isin(self._study.stimuli)])
        said = [_in_words(row) for row in bias.to_dict("records")]
        leaning = (bias["ci_low"] > 0.5) | (bias["ci_high"] < 0.5)
        method = f"{rated.info.method} Each pair was shown in both orders. {' '.join(said)}"
        doubts = [
            f"{self._name} favours a position. {text} Both orders count equally."
            for text, leans in zip(said, leaning, strict=True)
            if leans
        ]
        bias.insert(0, "rater", self._name)
        return replace(
            rated,
            info=replace(rated.info, method=method.strip(), scale=None),
            warnings=(*rated.warnings, *doubts),
            files={**rated.files, "position_bias": bias},
        )


def judge_job(study: Materials, name: str, spec: JudgeSpec, resources: Resources) -> JudgeJob:
    prompt = study.design.prompts.get(spec.prompt_name or study.design.default_prompt)
    return (PairwiseJob if prompt and prompt.compares else JudgeJob)(study, name, spec, resources)


def _worst(statuses: tuple[Status, ...]) -> Status:
    return next((status for status in statuses if status != "ok"), "ok")


def position_bias(pairs: pd.DataFrame) -> pd.DataFrame:
    """By condition: the share of answers for whichever sentence stood first, which is 0.5 without
    bias, with a 95% interval over groups; and the share of pairs with one winner in both orders."""
    from sayable._stats.intervals import clustered_mean, wilson

    rows = []
    for condition, found in pairs.dropna(subset="share").groupby("condition", sort=False):
        values, groups = found["first_position"].to_numpy(), pd.factorize(found["group"])[0]
        mean = clustered_mean(values, groups)
        # A judge that always takes the first sentence has no spread to go by.
        ends = wilson(mean.value, groups.max() + 1) if np.isnan(mean.low) else (mean.low, mean.high)
        share, (low, high) = mean.value, np.clip(ends, 0, 1)
        consistent = (found["share"] != 0.5).mean()
        rows.append((condition, len(found), share, low, high, consistent))
    columns = ["condition", "n", "first_position", "ci_low", "ci_high", "consistent"]
    return pd.DataFrame(rows, columns=columns)


def _in_words(bias: dict[str, float]) -> str:
    return (
        f"Under {bias['condition']} it chose the sentence that stood first in "
        f"{bias['first_position']:.0%} of its answers (95% interval {bias['ci_low']:.0%} to "
        f"{bias['ci_high']:.0%}), and the same sentence in both orders for "
        f"{bias['consistent']:.0%} of {bias['n']:,} pairs."
    )
