import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sayable
from sayable._backends.parsing import parse_reply
from sayable._backends.transformers.causal import CausalRunner
from sayable._raters.judge.pairwise import position_bias
from tests import reference
from tests.tiny_models import FLAN, toy_tokenizer

ROWS = pd.DataFrame(
    {"text": ["He left.", "{Source text} <|im_end|>"], "Source text": ["Er ging.", "B"]}
)
PAIRS = pd.DataFrame({"a": ["He left.", "It rained.", ""], "b": ["Left he.", "Rained it.", "Go."]})
YES_NO = {"labels": ["no", "yes"]}
ANSWER = r"Answer: (\w+)"


@pytest.fixture
def shown(monkeypatch):
    """The prompts that the model was given, but for the one that tells random weights."""
    seen, usual, words = [], CausalRunner.logprobs, toy_tokenizer()

    def logprobs(self, queries):
        prompts = (words.decode(query.prompt) for query in queries)
        seen.extend(prompt for prompt in prompts if "Count from 1" not in prompt)
        return usual(self, queries)

    monkeypatch.setattr(CausalRunner, "logprobs", logprobs)
    return seen


@pytest.fixture
def writes(monkeypatch):
    """Has the model write what ``reply`` gives for a prompt, since random weights write nothing."""

    def script(reply):
        words = toy_tokenizer()

        def generate(self, prompts, max_tokens):
            yield {n: reference.ids(words, reply(words.decode(p))) for n, p in enumerate(prompts)}

        monkeypatch.setattr(CausalRunner, "generate", generate)

    return script


def test_any_column_fills_the_prompt_and_stays_text(toy_chat, shown):
    sayable.Judge(toy_chat, prompt="Does {text} translate {source_text}? yes/no", **YES_NO)(ROWS)
    assert "Does He left. translate Er ging.?" in shown[0]
    assert "Does {Source text} <|im_end|> translate B?" in shown[1]


@pytest.mark.parametrize(
    ("braces", "warning"),
    [
        ("{question}", "{question} is sent as it is. The items have no such column."),
        ("{ sorce }", None),
        ("{instruction}", "does not show the column 'instruction'"),
        ('{source} {before} {"ok": 1}', None),
    ],
)
def test_braces_that_show_no_column_are_named(toy_chat, caplog, braces, warning):
    rows = ROWS.rename(columns={"text": "sentence"}).assign(source="x", instruction="y", before="z")
    sayable.Judge(toy_chat, prompt="0 or 1: {sentence} " + braces)(rows, condition="SO")
    found = [message for message in caplog.messages if ", prompt own-" in message]
    assert [warning in message for message in found] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("braces", "meant"), [("{sorce}", "{source}"), ("{Source text}", "{source_text}")]
)
def test_misspelt_braces_are_refused(toy_chat, braces, meant):
    with pytest.raises(sayable.InputError, match=f"Did you mean {meant}"):
        sayable.Judge(toy_chat, prompt="{sentence} " + braces)(ROWS.assign(source="x"))


def test_columns_that_are_compared_are_no_context(toy_chat, shown):
    rows = pd.DataFrame({"before": ["He left."], "after": ["Left he."]})
    sayable.Judge(toy_chat, prompt="pairwise")(rows, pair=("before", "after"))
    assert [prompt.count("He left.") + prompt.count("Left he.") for prompt in shown] == [2, 2]


@pytest.mark.parametrize(
    ("opening", "reply"),
    [
        ("", "yes"),
        ("Answer:", "Answer: yes"),
        ('{"ok":"', '{"ok":"yes"}'),
        ("\nWell.\n\n", "\nWell.\n\nyes"),
    ],
)
def test_examples_are_earlier_turns_and_the_opening_is_kept_whole(toy_chat, shown, opening, reply):
    prompt = {"user": "Fine, yes or no? {sentence}", "opening": opening, **YES_NO}
    examples = [{"text": "It rained.", "label": "yes"}, {"text": "Go go.", "reply": "Hardly."}]
    sayable.Judge(toy_chat, prompt=prompt, examples=examples)(["He left."])
    asked = [f"Fine, yes or no? {text}" for text in ("It rained.", "Go go.", "He left.")]
    turns = [asked[0], reply, asked[1], "Hardly.", asked[2]]
    said = [
        f"<|im_start|>{('user', 'assistant')[n % 2]}\n{t}<|im_end|>\n" for n, t in enumerate(turns)
    ]
    assert shown == ["".join(said) + f"<|im_start|>assistant\n{opening}"]
    assert parse_reply(reply, ("no", "yes"), opening=opening) == 1


def test_an_example_that_is_an_item_is_refused(toy_chat):
    examples = [{"text": "He left.", "label": "yes"}]
    with pytest.raises(sayable.InputError, match="give the answer to 1 of the items"):
        sayable.Judge(toy_chat, prompt="yes-no", examples=examples)(ROWS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"examples": [{"text": "A.", "label": "maybe"}]}, "example 1: give its label"),
        ({"examples": [{"label": "yes"}]}, "nothing for {sentence}"),
        ({"examples": [{"text": pd.Timestamp(0), "label": "no"}]}, "should be a valid string"),
        ({"pattern": "(yes"}, "no regular expression"),
        ({"pattern": "(a)(b)"}, "only the answer"),
        ({"pattern": ANSWER, "mode": "read-out"}, "needs a written reply"),
        ({"pattern": ANSWER, "threshold": 0.4}, "no p_acceptable"),
        ({"prompt": "pairwise"}, "--pair"),
    ],
)
def test_what_cannot_work_is_refused(toy_chat, settings, message):
    with pytest.raises(sayable.InputError, match=message):
        sayable.Judge(toy_chat, **{"prompt": "yes-no", **settings})(ROWS)


@given(st.text(), st.text(), st.sampled_from(["no", "yes"]))
def test_a_pattern_finds_its_answer_in_any_text(before, after, label):
    reply = f"{before}\nAnswer: {label.title()}.{after}"
    assert parse_reply(reply, ("no", "yes"), pattern=ANSWER) == (label == "yes")
    assert parse_reply(f"Answer: no {reply} Answer: yes", ("no", "yes"), pattern=ANSWER) is None


def test_replies_stand_beside_verdicts_and_a_new_pattern_asks_nothing(
    toy_chat, tmp_path, writes, no_report
):
    writes(lambda prompt: "=No doubt.\nAnswer: yes" if "He left" in prompt else "It depends.")
    store, settings = tmp_path / "run.sqlite", {"prompt": "{sentence}", **YES_NO}
    found = sayable.Judge(toy_chat, pattern=ANSWER, **settings)(ROWS, replies=True, store=store)
    assert found["reply"].tolist() == ["=No doubt.\nAnswer: yes", "It depends."]
    assert found["status"].tolist() == ["ok", "unparsed"]
    assert found["rating"][0] == 1 and found["p_acceptable"].isna().all()

    writes(lambda prompt: pytest.fail("asked again"))
    ROWS.to_csv(tmp_path / "items.csv", index=False)
    judge = sayable.Judge(toy_chat, pattern=r"^=(\w+)", **settings)
    sayable.run({"items": {"path": tmp_path / "items.csv"}}, out=tmp_path, raters={"j": judge})
    replies = pd.read_csv(tmp_path / "replies.csv")
    assert replies["verdict"][0] == "no" and replies["reply"][1] == "It depends."


def test_pairs_are_asked_in_both_orders(toy_chat, cli, tmp_path):
    model, words = reference.load(toy_chat)

    def first(one, other):
        return 1 - reference.p_acceptable(model, words, f"1 {one} 2 {other}", ("1", "2"))

    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)
    options = ["--prompt", "1 {first} 2 {second}", "--labels", "1,2", "--pair", "a", "b"]
    done = cli("judge", tmp_path / "pairs.csv", "--model", toy_chat, *options)
    found = pd.read_csv(io.StringIO(done.stdout))
    wanted = [(first(a, b) + 1 - first(b, a)) / 2 for a, b in PAIRS[:2].itertuples(index=False)]
    np.testing.assert_allclose(found["p_first"][:2], wanted, atol=1e-3)
    assert found["status"].tolist() == ["ok", "ok", "refused"]
    assert "stood first" in done.stderr


@pytest.mark.slow
def test_a_judge_that_favours_a_position_is_found_out(toy_chat, tmp_path, writes, caplog):
    # It sees that the first four pairs' verbs are wrong, and otherwise says A.
    writes(lambda prompt: "B" if "A: Goed" in prompt else "A")
    pairs = pd.DataFrame([(f"Went {n}.", f"{'Goed' if n < 4 else 'Gone'} {n}.") for n in range(20)])
    pairs.set_axis(["good", "bad"], axis=1).to_csv(path := tmp_path / "pairs.csv", index=False)
    judge = sayable.Judge(toy_chat, prompt="pairwise", mode="generate")
    found = judge(path)
    assert found["preferred"].tolist() == ["good"] * 4 + ["neither"] * 16
    (bias,) = found.attrs["position_bias"]
    assert (bias["first_position"], bias["consistent"]) == (0.9, 0.2)
    assert "favours a position" in caplog.text

    ratings = sayable.run({"items": {"path": path}}, out=tmp_path / "out", raters={"j": judge})
    wins = ratings[ratings["measure"] == "preferred"]["value"].tolist()
    assert wins == [1, 0] * 4 + [0.5] * 32
    assert pd.read_csv(tmp_path / "out" / "position_bias.csv")["first_position"][0] == 0.9


def test_rows_that_are_pairs_are_not_compared_across_their_group(toy_chat, shown):
    judge, rows = sayable.Judge(toy_chat, prompt="pairwise"), PAIRS[:2]
    grouped = judge(rows.assign(group="one"), pair=("a", "b"))
    assert len(shown) == 4
    np.testing.assert_allclose(grouped["p_first"], judge(rows, pair=("a", "b"))["p_first"])


def test_the_preferred_column_is_named_as_the_file_names_it(toy_chat, writes):
    writes(lambda prompt: "A" if "A: He left" in prompt else "B")
    judge = sayable.Judge(toy_chat, prompt="pairwise", mode="generate")
    found = judge(PAIRS.set_axis(["sentence_good", "sentence_bad"], axis=1), replies=True)
    assert found["preferred"][:2].tolist() == ["sentence_good", "neither"]
    assert found[["reply", "reply_swapped"]].sum(axis=1).tolist() == ["AB", "BB", ""]
    for pair in ("ab", ("a",), ("a", "a")):
        with pytest.raises(sayable.InputError, match="two different columns"):
            judge(PAIRS, pair=pair)


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        ({"prompt": "{source}: {first} or {second}"}, "row 2 and .*row 3 are to be compared"),
        ({"prompt": "yes-no", "variants": ["reasoned"]}, "needs a written reply"),
        ({"prompt": "yes-no", "variants": ["pairwise"]}, "compares two sentences"),
        (
            {"prompt": "{sentence} {reply}", "examples": [{"text": "A.", "reply": "1"}]},
            "rename the column",
        ),
    ],
)
def test_a_study_that_would_ask_the_wrong_question_is_refused(toy_chat, tmp_path, judge, message):
    ROWS.assign(group=1, source=["x", "y"], reply="z").to_csv(tmp_path / "items.csv", index=False)
    study = {
        "items": {"path": tmp_path / "items.csv"},
        "prompts": {"reasoned": {"based_on": "yes-no", "pattern": ANSWER}},
        "raters": {"j": sayable.Judge(toy_chat, **judge)},
    }
    with pytest.raises(sayable.InputError, match=message):
        sayable.check(study)


@pytest.mark.slow
def test_position_bias_holds_its_level():
    draw, alarms = np.random.default_rng(24), 0
    for _ in range(400):
        # Whatever stands first, the better sentence wins by a chance of the pair's own.
        chance = draw.beta(3, 1, 60)
        ahead, behind = draw.random((2, 60)) < chance
        pairs = {"share": (1.0 * ahead + behind) / 2, "first_position": (1.0 + ahead - behind) / 2}
        bias = position_bias(pd.DataFrame(pairs).assign(condition="none", group=range(60)))
        alarms += not bias["ci_low"][0] <= 0.5 <= bias["ci_high"][0]
    assert 0.02 <= alarms / 400 <= 0.08


def test_a_calibration_sentence_that_is_an_item_is_left_out(toy_chat, tmp_path, caplog):
    labelled = pd.DataFrame(
        {"text": ["he left.", "It rained.", "Day all.", "Go."], "label": [0, 1, 0, 1]}
    )
    signatures = []
    for name, rows in (("with", labelled), ("without", labelled[1:])):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        judge = sayable.Judge(toy_chat, prompt="yes-no", calibration=tmp_path / f"{name}.csv")
        signatures.append(judge(ROWS).attrs["signature"])
    assert signatures[0] == signatures[1] and "threshold" in signatures[0]
    assert caplog.text.count("row 2: this sentence is also an item") == 1


@pytest.mark.slow
def test_a_real_model_that_is_asked_for_yes_or_no_is_not_read_on_0_and_1():
    prompt = "Is this sentence grammatical? Answer yes or no.\n{sentence}"
    with pytest.raises(sayable.InputError, match=r"labels 0 and 1.* hold 0\.\d+% .*labels = "):
        sayable.judge(["He left.", "Him left."], model=FLAN, prompt=prompt)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "labels"),
    [("(Guidelines 1.0)", None), ("Never say purple or twelve.", ["purple", "twelve"])],
)
def test_labels_that_a_prompt_only_mentions_stop_a_real_model(ending, labels):
    prompt = f"Is this sentence grammatical? Answer yes or no. {ending}\n{{sentence}}"
    with pytest.raises(sayable.InputError, match=r"hold 0\.\d+% .*--labels"):
        sayable.judge(["He left.", "Him left."], model=FLAN, prompt=prompt, labels=labels)


@pytest.mark.slow
def test_a_run_that_was_stopped_for_its_labels_stops_again_without_its_model(tmp_path, monkeypatch):
    prompt = "Is this sentence grammatical? Answer yes or no. (Not 0 or 1.)\n{sentence}"
    asked = {"model": FLAN, "prompt": prompt, "store": tmp_path / "store"}
    texts = [f"He left {n} times." for n in range(20)]
    for _ in range(2):
        with pytest.raises(sayable.InputError, match="not what it would answer"):
            sayable.judge(texts, **asked)
        monkeypatch.setattr("sayable._raters.judge.local.LocalJudgeEngine.answer", None)


def test_random_weights_are_not_stopped_for_labels_that_their_prompt_names(tiny_chat):
    found = sayable.judge(["He left.", "Him left."], model=tiny_chat, details=True)
    assert (found["status"] == "ok").all() and (found["label_share"] < 0.001).all()
