"""`pytest -m gpu`: CUDA against the CPU, with no network. Without a GPU the CPU stands in."""

import numpy as np
import pandas as pd
import pytest
import torch

import sayable
from sayable._raters.predictor.files import write_predictor
from tests import reference
from tests.predictors.conftest import random_predictor
from tests.recurrent import toy
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.gpu

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BEFORE = "It rained all day. " * 12
ROWS = pd.DataFrame(
    [
        (text, before)
        for text in ("this is good?", "good the the café")
        for before in ("", BEFORE.strip())
    ],
    columns=["text", "before"],
)
# In 16 bits, a share of the value.
PRECISIONS = {"float32": {"atol": 2e-3}, "bfloat16": {"rtol": 0.03}}


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("model_type", ["llama", "gpt2", "bert"])
def test_scoring(tmp_path, model_type, dtype):
    folder, masked = save_tiny_model(tmp_path, model_type, tokenizer=None), model_type == "bert"
    model, words = reference.load(folder, f"AutoModelFor{'Masked' if masked else 'Causal'}LM")
    plainly = reference.pseudo_logprob if masked else reference.causal_logprob
    wanted = [plainly(model, words, *row) for row in ROWS.itertuples(index=False)]
    by_name = sayable.Scorer(folder, device=DEVICE, dtype=dtype, batch_tokens=48)
    loaded = sayable.Scorer(model.to(DEVICE, getattr(torch, dtype)), tokenizer=words)
    for scorer in (by_name, loaded):
        np.testing.assert_allclose(scorer(ROWS)["logprob"], wanted, **PRECISIONS[dtype])


@pytest.mark.parametrize("mode", ["read-out", "generate"])
def test_judging(toy_chat, mode):
    model, words = reference.load(toy_chat)
    asked = [f"{text} 0 or 1?" for text in ROWS["text"]]
    wanted = [reference.p_acceptable(model, words, text, ("0", "1")) for text in asked]
    prompt = "{sentence} 0 or 1?"
    judge = sayable.Judge(toy_chat, prompt=prompt, device=DEVICE, mode=mode, max_tokens=3)
    np.testing.assert_allclose(judge(ROWS["text"])["p_acceptable"], wanted, atol=1e-3)


def test_predicting(tmp_path):
    encoder = save_tiny_model(tmp_path / "encoder", "roberta", tokenizer=None)
    write_predictor(random_predictor(encoder), tmp_path / "predictor.json")
    texts = ["He left.", "The old house near the river was green once.", "Left he quickly."]
    here, cpu = (
        sayable.predict(texts, predictor=tmp_path / "predictor.json", device=device)
        for device in (DEVICE, "cpu")
    )
    assert cpu["acceptability"].nunique() == len(texts)
    np.testing.assert_allclose(here["acceptability"], cpu["acceptability"], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lstm", "tdlm"])
def test_training(tmp_path, kind):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("\n".join(" ".join(document) for document in toy.documents(120)))
    options = {"corpus": corpus, "settings": {**toy.TINY, "epochs": 6}}
    found = {
        name: sayable.train(kind, out=tmp_path / name, device=device, **options)["perplexity"]
        for name, device in (("here", DEVICE), ("cpu", "cpu"))
    }
    # The two draw other random numbers, so they learn alike and not the same.
    np.testing.assert_allclose(found["here"], found["cpu"], rtol=0.15)
    assert found["here"].max() < 10, "a model that has learnt nothing has about 28"
    scores = [
        sayable.Scorer(tmp_path / "here", device=device)(["The ship sail.", "The cow harp."])
        for device in (DEVICE, "cpu")
    ]
    np.testing.assert_allclose(scores[0]["logprob"], scores[1]["logprob"], atol=1e-2)
