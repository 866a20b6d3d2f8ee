"""Fitting and using a predictor of one's own, over a tiny encoder."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import sayable
from sayable._raters.predictor.predictor import sentence_hash
from tests.predictors.conftest import rated
from tests.released.program import STORED

pytestmark = pytest.mark.usefixtures("tiny_levels")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, cli, tiny_levels):
    folder = tmp_path_factory.mktemp("fitted")
    rated(60).to_excel(folder / "rated.xlsx", index=False)
    columns = ("--rating", "alone", "--rating-in-context", "shown", "--scale", 1, 7)
    result = cli("fit", folder / "rated.xlsx", *columns, "--out", folder / "mine.json")
    assert result.exit_code == 0, result.output
    return folder / "mine.json", pd.read_csv(io.StringIO(result.stdout))


def test_a_fitted_predictor_gives_new_sentences_ratings_on_its_own_scale(fitted):
    path, accuracy = fitted
    assert accuracy[["ratings", "n"]].to_numpy().tolist() == [["alone", 60], ["context", 60]]
    assert (accuracy["pearson"] > 0.9).all()
    assert "river" not in path.read_text()
    new = rated(20, seed=1)
    in_context = sayable.predict(new, predictor=path)
    alone = sayable.predict(new["text"], predictor=path)
    assert (in_context["acceptability"] - new["shown"]).abs().mean() < 0.15
    assert (alone["acceptability"] - 3 * (new["shown"] - 4)).abs().mean() < 0.3


def test_the_warning_of_fitted_sentences_names_their_rows(fitted, tmp_path, caplog):
    file = json.loads(fitted[0].read_bytes())
    # A release could fit a row of emoji, whose hash is that of any text without a letter.
    file["provenance"]["sentences"] += f" {sentence_hash('😀')}"
    (tmp_path / "p.json").write_text(json.dumps(file))
    known = rated(60)["text"]
    (tmp_path / "new.csv").write_text(f"text\n...\n{known[0]}\nHe left.\n{known[1].upper()}\n")
    sayable.predict(tmp_path / "new.csv", predictor=tmp_path / "p.json")
    assert "fitted to ratings of 2 of these sentences (row 3 and row 5)" in caplog.text


def test_a_fitted_file_needs_no_level(fitted, monkeypatch, tmp_path):
    monkeypatch.setattr("sayable._raters.predictor.levels.DATA", tmp_path)
    assert sayable.predict(["He left. It rained."], predictor=fitted[0])["status"].item() == "ok"


def test_a_predictor_keeps_the_language_that_it_was_fitted_in(tmp_path, caplog):
    options = {"rating": "alone", "scale": (1, 7), "language": "fi", "out": tmp_path / "mine.json"}
    with pytest.raises(sayable.InputError, match="a fit needs 30"):
        sayable.fit(rated(40), **options)
    assert "not prose in the language fi" in caplog.text
    texts = [f"Hän on jo {n} vuotta vanha." for n in range(40)]
    sayable.fit(rated(40).assign(text=texts), **options)
    caplog.clear()
    found = sayable.predict(["Hän ei ole vielä kotona."], predictor=options["out"])
    assert found.attrs["signature"].endswith("|language:fi") and not caplog.text
    sayable.predict(["Er ging."], predictor=options["out"], language="de")
    assert "not measured on the language de, only on fi" in caplog.text


def test_a_second_fit_takes_the_states_from_the_store(tmp_path, monkeypatch):
    options = {"scale": (1, 7), "out": tmp_path / "p.json", "store": tmp_path / "store"}
    sayable.fit(rated(40), rating="alone", **options)
    monkeypatch.delattr("sayable._backends.transformers.encoder.Encoder.states")
    assert sayable.fit(rated(40), rating="shown", **options)["pearson"].item() > 0.8


def test_a_fit_writes_the_newest_format_whatever_its_store_began_with(tmp_path):
    store = shutil.copy(STORED / "results/run.sqlite", tmp_path)
    options = {"rating": "alone", "scale": (1, 7), "out": tmp_path / "p.json", "store": store}
    sayable.fit(rated(35), level="fast", **options)
    assert json.loads(options["out"].read_bytes())["format"] == 3
    with pytest.raises(sayable.InputError, match="fast-1 belongs to an earlier release"):
        sayable.fit(rated(35), level="fast-1", **options)


@pytest.mark.slow
def test_a_predictor_rates_in_a_study_as_it_does_alone(fitted, tmp_path, cli):
    (items := rated(8, seed=2)).to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'items.path = "items.csv"\n'
        'design = { preset = "document-context", conditions = ["none", "context"] }\n'
        f'raters.mine = {{ kind = "predictor", path = {json.dumps(str(fitted[0]))} }}\n'
    )
    assert sayable.check(tmp_path / "study.toml").calls["calls"].sum() == 8
    result = cli("run", tmp_path / "study.toml", "--out", tmp_path / "out")
    assert result.exit_code == 0 and "no evidence of an effect" in result.stderr
    ratings = pd.read_csv(tmp_path / "out" / "ratings.csv")
    assert set(ratings["measure"]) == {"acceptability"}
    for condition, shown in (("none", items["text"]), ("context", items)):
        expected = sayable.predict(shown, predictor=fitted[0])["acceptability"]
        np.testing.assert_allclose(
            ratings[ratings["condition"] == condition]["value"], expected, 1e-4
        )
    assert pd.read_csv(tmp_path / "out" / "tables" / "mean_effects.csv")["n"].tolist() == [8]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (rated(20), {}, "a fit needs 30"),
        (rated(60).assign(group=np.arange(60) // 3), {}, "and has 20"),
        (pd.concat([rated(20)] * 3), {}, "and has 20"),
        (rated(60).assign(alone=""), {}, "and has 0"),
        (rated(60), {"rating": None}, "should be a valid string"),
        (rated(60).assign(alone=3), {}, "all ratings are the same"),
        (rated(60), {"scale": (1, 4)}, "1 to 4"),
        (rated(60), {"rating": "alnoe"}, "Did you mean 'alone'"),
        (rated(60).drop(columns="before"), {"rating_in_context": "shown"}, "--before"),
    ],
)
def test_ratings_that_cannot_be_fitted_are_refused(table, options, message, tmp_path):
    with pytest.raises(sayable.InputError, match=message):
        sayable.fit(
            table, out=tmp_path / "p.json", **{"rating": "alone", "scale": (1, 7)} | options
        )
    assert not (tmp_path / "p.json").exists()


def test_a_row_for_each_participant_is_pooled_and_blank_rows_join_no_groups(tmp_path, caplog):
    wide = rated(35).assign(group=range(35))
    long = wide.assign(alone=wide["alone"].str.split(", ")).explode("alone")
    long = pd.concat([long, wide.assign(text="")])
    found = [sayable.fit(t, rating="alone", scale=(1, 7), out=tmp_path / "p") for t in (wide, long)]
    pd.testing.assert_frame_equal(*found)
    assert found[1]["groups"].item() == 35 and "pooled with it: 35" in caplog.text


def test_fit_does_not_write_over_its_input(tmp_path):
    rated(60).to_json(path := tmp_path / "rated.json", orient="records")
    with pytest.raises(sayable.InputError, match="an input"):
        sayable.fit(path, rating="alone", scale=(1, 7), out=path)
    with pytest.raises(sayable.InputError, match="the store"):
        sayable.fit(path, rating="alone", scale=(1, 7), out=tmp_path / "a", store=tmp_path / "a")


def test_what_our_predictor_was_trained_on_has_no_part_in_a_fit(
    tiny_predictor, tmp_path, monkeypatch, caplog
):
    table = rated(100).assign(group=np.arange(100) // 2)

    def fit(rows, trained_on):
        known = {"sentences": " ".join(map(sentence_hash, trained_on))}
        provenance = tiny_predictor.provenance.model_copy(update=known)
        ours = tiny_predictor.model_copy(update={"provenance": provenance})
        monkeypatch.setattr("sayable._api.fit.chosen_level", lambda spec: ("best", ours))
        found = sayable.fit(rows, rating="alone", scale=(1, 7), out=tmp_path / "p.json")
        return found, sayable.predict(rated(5, seed=1), predictor=tmp_path / "p.json")

    for found, expected in zip(fit(table, table["text"][:20:2]), fit(table[20:], []), strict=True):
        pd.testing.assert_frame_equal(found, expected, atol=1e-4)
    assert "trained on 10 of these sentences" in caplog.text and "20 sentences in" in caplog.text
    with pytest.raises(sayable.InputError, match=r"was trained on.*needs 30.*has 25"):
        fit(table, table["text"][:50])
