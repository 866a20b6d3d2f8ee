import json

import pytest

import sayable
from tests.recurrent.toy import TINY, documents


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "toy.jsonl"
    path.write_text("".join(json.dumps({"text": " ".join(d)}) + "\n" for d in documents(200)))
    return path


@pytest.fixture(scope="session")
def trained(toy_corpus, tmp_path_factory):
    """The folder of a model of each kind that has learnt the toy language."""
    folder = tmp_path_factory.mktemp("models")
    for kind in ("lstm", "tdlm"):
        sayable.train(kind, toy_corpus, out=folder / kind, settings={**TINY, "epochs": 8})
    return {kind: folder / kind for kind in ("lstm", "tdlm")}
