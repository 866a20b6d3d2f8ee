import json
import signal
import sqlite3
import subprocess
import sys

import pandas as pd
import pytest

import sayable
from sayable._io.folder import locked
from sayable._raters.judge.local import LocalJudgeEngine
from sayable._store import database
from tests import reference
from tests.tiny_models import save_tiny_model


@pytest.fixture
def no_report(monkeypatch):
    """For tests of the store: drawing figures would take most of their time."""
    monkeypatch.setattr("sayable._api.results.write_report", lambda *_, **__: {})


@pytest.fixture
def asked(monkeypatch):
    counts, answer = [], LocalJudgeEngine.answer

    def counting(self, requests):
        counts.append(len(requests))
        return answer(self, requests)

    monkeypatch.setattr(LocalJudgeEngine, "answer", counting)
    return counts


def write_study(folder, *models, items=5, conditions=("SO", "SK"), extra=""):
    rows = "".join(f"Sentence number {n} is here.,legal\n" for n in range(items))
    (folder / "items.csv").write_text(f"text,domain\n{rows}")
    raters = "".join(
        f"[raters.r{n}]\nkind = 'prompt'\nmodel = '{model}'\n{extra}\n"
        for n, model in enumerate(models)
    )
    design = f"[design]\npreset = 'domain-cues'\nconditions = {list(conditions)}\n"
    design += "controls = false\n"
    (folder / "study.toml").write_text(f"[items]\npath = 'items.csv'\n{design}{raters}")
    return folder / "study.toml"


def stored(out):
    return sqlite3.connect(out / "run.sqlite").execute("SELECT count(*) FROM results").fetchone()[0]


@pytest.mark.slow
def test_kill_then_interrupt_then_finish_gives_the_same_table(tmp_path, tiny_chat, no_report):
    study = write_study(tmp_path, tiny_chat, items=400, extra="batch_tokens = 64")
    out, counts = tmp_path / "out", [0]
    # Progress is reported once results are stored, so it is the moment to stop a run.
    script = (
        "import os, signal, sayable._cli.progress as p\n"
        # A shell's background job inherits an ignored SIGINT; a terminal's does not.
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "p._lines = lambda: lambda task, done, total: done > int(os.environ['AFTER']) and "
        "os.kill(os.getpid(), int(os.environ['SIGNAL']))\n"
        "from sayable._cli.main import main; main()"
    )
    for stop, code in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 1)):
        setting = f"import os; os.environ.update(AFTER='{counts[-1] + 20}', SIGNAL='{int(stop)}')\n"
        command = [sys.executable, "-c", setting + script, "run", study, "--out", out]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == code and "Traceback" not in result.stderr
        counts.append(stored(out))
    assert 20 < counts[1] < counts[2] < 100
    study = write_study(tmp_path, tiny_chat, items=400)
    resumed, fresh = sayable.run(study, out=out), sayable.run(study, out=tmp_path / "fresh")
    pd.testing.assert_frame_equal(resumed, fresh, atol=1e-4)


@pytest.mark.slow
def test_a_run_writes_the_outputs_and_a_finished_one_loads_no_model(cli, tmp_path, tiny_chat):
    study, out = write_study(tmp_path, tiny_chat), tmp_path / "out"
    result = cli("run", study, "--out", out)
    assert (result.exit_code, result.stdout) == (0, f"{out / 'report.html'}\n")
    assert "r0: 10 of 10" in result.stderr
    first = (out / "ratings.csv").read_text()
    header = "item,group,domain,condition,variant,rater,participant,measure,value,status"
    assert first.splitlines()[0] == header and len(first.splitlines()) == 1 + 10 * 3
    assert {"rates.csv", "effects.tex"} <= {path.name for path in (out / "tables").iterdir()}
    assert {".pdf", ".png"} == {path.suffix for path in (out / "figures").iterdir()}
    script = (
        f"import sayable, sys; sayable.run({str(study)!r}, out={str(out)!r}); "
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    assert (out / "ratings.csv").read_text() == first


def test_after_an_edit_only_what_is_new_is_asked_and_only_what_is_current_is_reported(
    tmp_path, tiny_chat, asked, no_report
):
    out = tmp_path / "out"
    sayable.run(write_study(tmp_path, tiny_chat), out=out)
    sayable.run(
        write_study(tmp_path, tiny_chat, extra="batch_tokens = 99\nthreshold = 0.3"), out=out
    )
    found = sayable.run(
        write_study(tmp_path, tiny_chat, items=3, conditions=("SO", "SKT")), out=out
    )
    assert asked == [10, 3]
    assert set(found["condition"]) == {"SO", "SKT"} and set(found["item"]) == {"1", "2", "3"}
    sayable.run(write_study(tmp_path, tiny_chat, extra="dtype = 'bfloat16'"), out=out)
    assert asked == [10, 3, 10]


@pytest.mark.slow
def test_two_models_never_share_a_result_even_under_one_name(tmp_path, tiny_chat, asked, no_report):
    other = save_tiny_model(tmp_path / "model", seed=1)
    study, out = write_study(tmp_path, tiny_chat, other), tmp_path / "out"
    first = sayable.run(study, out=out).query("measure == 'p_acceptable'")
    one, two = (rows["value"].to_numpy() for _, rows in first.groupby("rater"))
    assert (one != two).all()
    save_tiny_model(tmp_path / "model", seed=2)
    sayable.run(study, out=out)
    assert asked == [10, 10, 10]


def test_every_rater_is_verified_before_any_works(tmp_path, tiny_chat, tiny_masked, asked):
    with pytest.raises(sayable.InputError, match="masked"):
        sayable.run(write_study(tmp_path, tiny_chat, tiny_masked), out=tmp_path / "out")
    assert asked == []


def test_a_second_run_on_one_folder_is_refused(cli, tmp_path, tiny_chat):
    with locked(tmp_path):
        result = cli("run", write_study(tmp_path, tiny_chat), "--out", tmp_path)
    assert result.exit_code == 2 and "Another run" in result.stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "damaged"),
        ("CREATE TABLE notes (text)", "another program"),
        ("PRAGMA user_version = 999", "newer sayable"),
    ],
)
def test_a_store_that_is_not_ours_is_left_alone(cli, tmp_path, tiny_chat, script, message):
    store = tmp_path / "run.sqlite"
    if script:
        sqlite3.connect(store).executescript(script).connection.close()
    else:
        store.write_text("not a database " * 100)
    before = store.read_bytes()
    result = cli("run", write_study(tmp_path, tiny_chat), "--out", tmp_path)
    assert result.exit_code == 2 and message in result.stderr
    assert store.read_bytes() == before


def test_an_upgrade_that_fails_part_way_leaves_the_store_as_it_was(tmp_path, monkeypatch):
    store = tmp_path / "run.sqlite"
    database.connect(store).close()
    before = store.read_bytes()
    later = [(998, "CREATE TABLE added (value)"), (999, "DROP TABLE absent")]
    monkeypatch.setattr(database, "_migrations", lambda: later)
    with pytest.raises(sqlite3.OperationalError, match="absent"):
        database.connect(store)
    assert store.read_bytes() == before


def test_a_calibrated_threshold_is_one_for_all_conditions(tmp_path, tiny_chat, no_report):
    study = write_study(tmp_path, tiny_chat, items=20, extra="calibration = 'built-in'")
    found = sayable.run(study, out=tmp_path / "out")
    rater = json.loads((tmp_path / "out" / "ratings.meta.json").read_text())["raters"][0]
    wide = found.pivot(index=["item", "condition"], columns="measure", values="value")
    assert len(wide) == 40
    assert (wide["rating"] == (wide["p_acceptable"] >= rater["threshold"])).all()
    assert "48 separate model-written" in rater["method"]
    assert f"{rater['calibration_accuracy']:.0%}" in rater["method"]
    assert 0 <= rater["calibration_auc"] <= 1


def test_calibration_on_the_studys_own_items_is_refused(tmp_path, tiny_chat):
    (tmp_path / "labels.csv").write_text(
        "text,label\nIs bad this.,0\nSentence number 1 is here.,1\n"
    )
    with pytest.raises(sayable.InputError, match=r"also items, one label has none left"):
        sayable.check(write_study(tmp_path, tiny_chat, extra="calibration = 'labels.csv'"))


@pytest.mark.slow
def test_minimal_pairs_from_blimp_to_accuracy(tmp_path, tiny_chat, shared_data):
    lines = []
    for path in sorted((shared_data / "human" / "blimp").iterdir()):
        lines += path.read_text("utf-8").splitlines()[:8]
    (tmp_path / "pairs.jsonl").write_text("\n".join(lines))
    (tmp_path / "study.toml").write_text(
        "[items]\npath = 'pairs.jsonl'\n[design]\npreset = 'document-context'\n"
        f"conditions = ['none']\n[raters.lm]\nkind = 'probability'\nmodel = '{tiny_chat}'\n"
    )
    sayable.run(tmp_path / "study.toml", out=tmp_path / "out")
    model, tokenizer = reference.load(tiny_chat)
    pairs = pd.DataFrame(map(json.loads, lines))
    scores = pairs[["sentence_good", "sentence_bad"]].map(
        lambda text: reference.causal_logprob(model, tokenizer, text)
    )
    expected = (scores["sentence_good"] > scores["sentence_bad"]).groupby(pairs["UID"]).mean()
    table = pd.read_csv(tmp_path / "out" / "tables" / "pairs.csv").query("measure == 'logprob'")
    assert dict(table.set_index("phenomenon")["accuracy"][expected.index]) == dict(expected)


@pytest.mark.slow
def test_context_effects_of_a_scorer_reach_the_report(tmp_path, tiny_chat):
    study = sayable.init(tmp_path, preset="document-context")
    study.write_text(study.read_text().replace('"openai-community/gpt2"', f"'{tiny_chat}'"))
    sayable.run(study, out=tmp_path / "out")
    rows = pd.read_csv(tmp_path / "sentences.csv")
    change = (
        sayable.score(rows, model=tiny_chat)["slor"]
        - sayable.score(rows[["sentence"]], model=tiny_chat)["slor"]
    )
    table = pd.read_csv(tmp_path / "out" / "tables" / "mean_effects.csv").query("measure == 'slor'")
    assert list(table["condition"]) == ["context", "random", "shuffled"]
    assert table["delta"].iloc[0] == pytest.approx(change.mean(), abs=1e-4)


@pytest.mark.slow
def test_the_demo_runs_on_the_device_that_is_named(cli, tmp_path):
    result = cli("demo", "--out", tmp_path, "--device", "cuda:99")
    assert result.exit_code == 2 and "no device 'cuda:99'" in result.stderr
