"""Ranking systems. The outputs are model-written, and the people simulated."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sayable
from tests.predictors.conftest import rated
from tests.released.program import blank_figures

pytestmark = pytest.mark.usefixtures("tiny_levels")


def scored(shifts, inputs=30, seed=0):
    """Inputs differ far more than systems do, so only a paired test can tell those apart."""
    random = np.random.default_rng(seed)
    ease = random.normal(0, 2, inputs)
    parts = [
        pd.DataFrame({"system": name, "input": range(inputs), "score": ease + shift})
        for name, shift in shifts.items()
    ]
    table = pd.concat(parts, ignore_index=True)
    table["score"] += random.normal(0, 0.3, len(table))
    return table.assign(output=[f"Output {n}." for n in table.index])


@pytest.fixture
def written():
    texts = rated(8)["text"]
    looping = [f"{text} {text} {text}" for text in texts]
    return pd.DataFrame({"plain": texts, "loops": looping, "silent": ["", "😀", *texts[2:]]})


def test_means_and_differences_are_scipys():
    table = scored({"c": 0, "a": 1, "b": 0.02})
    found, wide = sayable.rank(table, rating="score"), table.pivot(index="input", columns="system")
    ranking, differences = found["ranking"], found["system_differences"]
    assert ranking["system"][0] == "a" and ranking["rank"].tolist() == [1, 2, 3]
    assert ranking[["best_rank", "worst_rank"]].to_numpy().tolist() == [[1, 1], [2, 3], [2, 3]]
    for row in ranking.itertuples():
        interval = stats.ttest_1samp(wide["score", row.system], 0).confidence_interval()
        assert (row.ci_low, row.ci_high) == pytest.approx(interval)
    for row in differences.itertuples():
        test = stats.ttest_rel(wide["score", row.system], wide["score", row.other])
        expected = (test.pvalue, *test.confidence_interval())
        assert (row.p, row.ci_low, row.ci_high) == pytest.approx(expected)
    np.testing.assert_allclose(
        differences["p_adjusted"], stats.false_discovery_control(differences["p"])
    )
    assert found.findings[0].claim == (
        "By the ratings of “score”, a writes best, clearly ahead of every other. Of 3 differences "
        "between two systems, 2 are clear."
    )
    assert "90 outputs of 3 systems, for 30 inputs" in found.methods[0]
    worst = found["worst_outputs"].query("system == 'b'")
    assert worst["text"].tolist() == list(table.query("system == 'b'").nsmallest(5, "score").output)


def test_few_clear_differences_are_named_and_repeats_are_counted():
    table = scored({"a": 1, "b": 1, "c": 0})
    found = sayable.rank(pd.concat([table, table.head(1).assign(output="More.")]), rating="score")
    assert found["system_differences"].query("significant")["other"].tolist() == ["c", "c"]
    assert "a over c" in found.findings[0].claim and "b over c" in found.findings[0].claim
    assert "91 outputs of 3 systems, for 30 inputs (a system’s several" in found.methods[0]


def test_a_system_gains_nothing_by_skipping_hard_inputs(caplog):
    table = scored({"all": 0.5, "easy only": 0})
    found = sayable.rank(table.query("system == 'all' or score > 0"), rating="score")["ranking"]
    assert found["system"].tolist() == ["all", "easy only"] and found["n"].nunique() == 1
    assert "are left out for all" in caplog.text


def test_people_who_differ_in_taste_widen_a_difference():
    random = np.random.default_rng(1)
    table = scored({"a": 0, "b": 0}, 12).merge(pd.DataFrame({"who": range(10)}), how="cross")
    table["score"] += random.normal(0, 1, 10)[table["who"]] * (table["system"] == "a")
    table["score"] += random.normal(0, 0.3, len(table))
    named, anonymous = (
        sayable.rank(table, rating="score", participant=column)["system_differences"]
        for column in ("who", None)
    )
    assert named["delta"].item() == pytest.approx(anonymous["delta"].item())
    assert named.eval("ci_high - ci_low").item() > 1.5 * anonymous.eval("ci_high - ci_low").item()


def test_loops_and_failures_to_write_count_against_a_system(written, fast):
    found = sayable.rank(written, fast, systems=list(written))["ranking"].set_index("system")
    assert found.index.tolist() == ["plain", "silent", "loops"]
    assert found["failed"].tolist() == [0, 2, 0]
    expected = [1, 1, *fast(written["silent"][2:])["acceptability"]]
    assert found.loc["silent", "mean"] == pytest.approx(np.mean(expected))


def test_an_interval_ends_with_the_scale(written, fast):
    table = written.assign(silent=[*[""] * 7, written["plain"][7]])
    last = sayable.rank(table, fast, systems=["plain", "silent"])["ranking"].iloc[-1]
    assert last["ci_low"] == 1 < last["mean"] < last["ci_high"]


@pytest.mark.slow
def test_the_command_ranks_by_every_kind_of_rater(written, toy_chat, tmp_path, cli):
    long = written.melt(var_name="Model", value_name="Response", ignore_index=False)
    long.loc[0, "Response"] = ["<script>alert(1)</script> It is 5% of $x_1$.", "=1+1 dogs.", ""]
    long.rename_axis("Prompt").to_csv(tmp_path / "outputs.csv", sep=";")
    raters = ["--predictor", "fast", "--judge", toy_chat, "--model", toy_chat]
    result = cli("rank", tmp_path / "outputs.csv", *raters, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    ranking = pd.read_csv(io.StringIO(result.stdout))
    assert len(ranking) == 9 and ranking["n"].eq(8).all()
    assert ranking.query("system == 'silent'")["failed"].tolist() == [1, 1, 2]
    assert "Worst of silent, by fast: ''" in result.stderr
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Each system’s worst outputs" in page and "<script>alert" not in page
    assert len(pd.read_csv(tmp_path / "out/tables/outputs.csv")) == 72


@pytest.mark.slow
def test_a_study_with_the_factor_system_is_ranked_too(written, fast, tmp_path, monkeypatch):
    blank_figures(monkeypatch.setattr)
    long = written[2:].melt(var_name="system", value_name="text", ignore_index=False)
    long.rename_axis("group").to_csv(tmp_path / "items.csv")
    study = {"items": {"path": tmp_path / "items.csv", "factors": ["system"]}}
    sayable.run(study, raters={"fast": fast}, out=tmp_path / "out")
    alone = sayable.rank(long.rename_axis("input").reset_index(), fast)["ranking"]
    pd.testing.assert_frame_equal(sayable.analyse(tmp_path / "out")["ranking"], alone)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.drop(columns="system"), "Name it with --system"),
        (lambda table: table.assign(system="a"), "fewer than two systems"),
        (lambda table: table.assign(input=table.index), "two inputs that all systems have"),
        (lambda table: table.replace({"system": {"b": " "}}), "the system is empty"),
        (lambda table: table.assign(score=None), "column 'score' is empty"),
    ],
)
def test_a_table_that_cannot_be_ranked_is_refused(edit, message):
    with pytest.raises(sayable.InputError, match=message):
        sayable.rank(edit(scored({"a": 0, "b": 0})), rating="score")


GERMAN = "Der Hund ist heute nicht mit uns in den Wald gegangen."


def test_inputs_that_every_system_answers_in_another_language_are_left_out(written, fast, caplog):
    mixed = pd.concat([written, pd.DataFrame(GERMAN, range(3), written.columns)], ignore_index=True)
    found, expected = (sayable.rank(one, fast, systems=list(written)) for one in (mixed, written))
    pd.testing.assert_frame_equal(found["ranking"], expected["ranking"], atol=1e-4)
    assert "(3 of 11) are left out for all" in caplog.text


def test_outputs_that_are_mostly_foreign_need_their_language(written, fast):
    table, systems = written.assign(loops=GERMAN, silent=GERMAN), list(written)
    with pytest.raises(sayable.InputError, match=r"most outputs .*'Der Hund.*--language"):
        sayable.rank(table, fast, systems=systems)
    english = sayable.Predictor(level="fast", language="en")
    assert sayable.rank(table, english, systems=systems)["ranking"]["failed"].tolist() == [0, 8, 8]
