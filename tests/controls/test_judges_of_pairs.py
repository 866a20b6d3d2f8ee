"""A cue can make a judge of pairs surer of the good sentence. Is that the domain, or any cue?"""

import re

import pandas as pd
import pytest
from scipy import special, stats

import sayable
from tests.controls.stand_ins import BAD, DOMAINS, noise, study
from tests.fake_endpoint import FakeEndpoint, completion, token

pytestmark = pytest.mark.slow

SAID = {
    "own": "The domain matters for own: with their own domain’s cue, the pairs’ good sentences "
    "fare better",
    "any": "Any cue does as much for any: ",
    "nothing": "No cue moves nothing ",
    "blind": "blind cannot do the task: ",
}


def compare(request):
    prompt = request.prompt
    first, second = re.findall(r"^[AB]: (.*)$", prompt, re.MULTILINE)
    cue = re.search(r"^Keyword: (\w+)", prompt, re.MULTILINE)
    effects = {"own": bool(cue and cue[1] in first), "any": bool(cue), "nothing": 0}
    name, known = request.body["model"], first in BAD or second in BAD
    for_good = effects.get(name, effects["own"]) + noise(min(first, second)) + 0.1 * noise(prompt)
    for_good += 3 * (known and name != "blind")
    p = special.expit(for_good if first in BAD or first.startswith("This are") else -for_good)
    label = "AB"[int(p > 0.5)]
    return completion(label, [token(label, {"A": 1 - p, "B": p})])


def test_each_stand_in_gets_its_sentence_from_the_good_sentences_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("sayable._report.figures.draw_figures", lambda *_: {})
    rows = [(f"This is {d} {n}.", f"This are {d} {n}.", d) for d in DOMAINS for n in range(10)]
    with FakeEndpoint(compare, keep_requests=False) as fake:
        settings = study(tmp_path, fake.url, SAID, judge={"prompt": "pairwise"})
        table = pd.DataFrame(rows, columns=["good", "bad", "domain"])
        table.to_csv(tmp_path / "items.csv", index=False)
        ratings = sayable.run(settings, out=tmp_path / "out")
    found = sayable.analyse(tmp_path / "out")
    claims = " ".join(finding.claim for finding in found._results.main_findings)
    assert all(said in claims for said in SAID.values()), claims
    assert claims.count("The domain matters") == 1
    assert set(found["competence"]["n"]) == {60}

    good = ratings[
        ratings["item"].isin([pair.good for pair in found._results.ratings.manifest.pairs])
    ]
    own = "rater == 'own' and measure == 'p_preferred' and domain == 'legal'"
    wide = good.query(own).pivot(index="item", columns="condition", values="value")
    (row,) = found["cue_controls"].query(own).itertuples()
    assert (row.n, row.p) == pytest.approx((10, stats.ttest_rel(wide["SK"], wide["SK-other"])[1]))
    bias = pd.read_csv(next((tmp_path / "out").rglob("position_bias.csv")))
    assert set(bias["condition"]) == {"SO", "SK"}


def test_a_judge_of_pairs_is_not_tested_on_single_sentences(tmp_path):
    (tmp_path / "known.csv").write_text("text,label\nHe left.,1\nHim left.,0\n")
    judge = {"prompt": "pairwise", "competence": str(tmp_path / "known.csv")}
    settings = study(tmp_path, "http://127.0.0.1:9/v1", ["m"], judge=judge)
    (tmp_path / "items.csv").write_text("good,bad,domain\nIt is so.,It are so.,legal\n")
    with pytest.raises(sayable.InputError, match=r"known\.csv: .* columns good and bad"):
        sayable.run(settings, out=tmp_path / "out")
