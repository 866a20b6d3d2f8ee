import random

import numpy as np
import pytest

from sayable._backends.runner import Query
from sayable._backends.source import locate_model
from sayable._backends.transformers.model import LazyModel
from tests import reference
from tests.tiny_models import save_tiny_model

GROUPED = {"num_key_value_heads": 2, "head_dim": 8}
WINDOW = {"sliding_window": 24, **GROUPED}
LONG_ROPE = {
    "max_position_embeddings": 128,
    "original_max_position_embeddings": 24,
    "rope_parameters": {
        "rope_type": "longrope",
        "rope_theta": 10000.0,
        "short_factor": [1.0] * 4,
        "long_factor": [4.0] * 4,
    },
}

# The model type, its settings, and whether it can share a prefix.
ARCHITECTURES = [
    ("llama", GROUPED, True),
    ("gpt2", {}, True),
    ("gpt_neox", {}, True),
    ("llama", {"hidden_act": "gelu", "attention_bias": True}, True),
    ("qwen2", GROUPED, True),
    ("qwen3", GROUPED, True),
    ("granite", {"logits_scaling": 4.0}, True),
    ("mixtral", {"num_local_experts": 3, **GROUPED}, True),
    ("mistral", WINDOW, True),
    ("mistral", {**WINDOW, "sliding_window": 4}, False),
    ("gemma2", {"attn_logit_softcapping": 1.0, "final_logit_softcapping": 3.0, **WINDOW}, True),
    ("gemma3_text", {"layer_types": ["sliding_attention", "full_attention"], **WINDOW}, True),
    ("phi3", LONG_ROPE, True),
    ("bloom", {}, False),
    ("mamba", {}, False),
    ("lfm2", {"layer_types": ["conv", "full_attention"], "num_key_value_heads": 2}, False),
]


def branching_queries():
    """Prompts on both sides of the windows above, with prefixes in common."""
    draw = random.Random(24)
    stem = tuple(draw.choices(range(100, 200), k=40))
    return [
        Query(
            stem[: draw.choice([1, 5, 12, 40])] + tuple(draw.choices(range(100, 103), k=extra)),
            ((110,), (111,), (112, 110, 111)),
        )
        for extra in (0, 1, 2, 3, 4, 5, 6, 6, 6, 30)
    ]


@pytest.mark.gpu
@pytest.mark.parametrize(("model_type", "settings", "shares"), ARCHITECTURES)
def test_equals_a_plain_forward_pass(tmp_path, model_type, settings, shares):
    folder = save_tiny_model(tmp_path, model_type, tokenizer=None, **settings)
    model, _ = reference.load(folder)
    queries = branching_queries()
    # A continuation is asked of the reference token by token, as generation would meet it.
    expected = [
        [
            reference.next_token_logprobs(model, query.prompt + c[:-1], c[-1:])[0]
            for c in query.continuations
        ]
        for query in queries
    ]
    for batch_tokens in (7, 4096):
        runner = LazyModel(locate_model(folder), batch_tokens=batch_tokens).runner
        found = {n: a for answers in runner.logprobs(queries) for n, a in answers.items()}
        assert runner.shares_prefixes == shares
        last = [[values[-1] for values in found[n]] for n in range(len(queries))]
        np.testing.assert_allclose(last, expected, atol=1e-3)


def test_a_shared_prefix_is_computed_once_and_nothing_is_padded(toy_chat):
    runner = LazyModel(locate_model(toy_chat), device="cpu", batch_tokens=64).runner
    embedded, projected = [], []
    model = runner._model
    model.get_input_embeddings().register_forward_hook(
        lambda _, i, o: embedded.append(i[0].numel())
    )
    model.get_output_embeddings().register_forward_hook(lambda _, i, o: projected.append(o.numel()))
    prefix = tuple(range(100, 300))
    list(runner.logprobs([Query(prefix + (n,) * n, ((5,), (6,))) for n in range(1, 11)]))
    assert sum(embedded) == len(prefix) + sum(range(1, 11))
    assert max(embedded) == 64
    assert sum(projected) == 0
