"""Families whose files or templates differ from the usual, as tiny models of random weights."""

import json
from importlib.resources import files

import numpy as np
import pytest
import torch
import transformers

import sayable
from sayable._backends import devices
from sayable._backends.transformers import loading
from sayable._backends.transformers.causal import CausalRunner
from tests import reference
from tests.tiny_models import CHATML, SMALL, save_tiny_model, toy_tokenizer

TEXTS = ["He left the house.", "The McDonald's café isn't 12 years old."]
PROMPT = {"system": "Be brief.", "user": "{sentence}", "opening": "It is", "labels": ["no", "yes"]}
# Written for these tests, after the forms that the two families' own templates give.
LLAMA_2 = (
    "{% for m in messages %}{% if m.role == 'system' %}[INST] <<SYS>>{{ m.content }}<</SYS>>"
    "{% elif m.role == 'user' %}{{ '[INST] ' if loop.first }}{{ m.content }} [/INST]"
    "{% else %} {{ m.content }} {{ eos_token }}{% endif %}{% endfor %}"
)
HARMONY = (
    "{% for m in messages %}<|start|>{{ m.role }}{{ '<|channel|>final' if m.role == 'assistant' }}"
    "<|message|>{{ m.content }}<|end|>{% endfor %}"
    "{{ '<|start|>assistant' if add_generation_prompt }}"
)
TEXT_MODEL = {**SMALL, "num_key_value_heads": 2, "head_dim": 8, "vocab_size": 300}
THREE_AXES = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
SEEING = {"depth": 1, "hidden_size": 16, "num_heads": 2, "out_hidden_size": 32}


@pytest.fixture
def prompts(monkeypatch):
    """The tokens that models are given."""
    seen, usual = [], CausalRunner.logprobs

    def logprobs(self, queries):
        seen.extend(query.prompt for query in queries)
        return usual(self, queries)

    monkeypatch.setattr(CausalRunner, "logprobs", logprobs)
    return seen


@pytest.mark.parametrize(
    ("template", "settings", "shown"),
    [
        (LLAMA_2, {}, "[INST] <<SYS>>Be brief.<</SYS>>Go. [/INST] It is"),
        (LLAMA_2, {"merge_system": True}, "[INST] Be brief.\n\nGo. [/INST] It is"),
        (HARMONY, {}, "Go.<|end|><|start|>assistant<|channel|>final<|message|>It is"),
        (CHATML, {}, "Go.<|im_end|>\n<|im_start|>assistant\nIt is"),
    ],
    ids=["llama-2", "merged", "gpt-oss", "chatml"],
)
def test_a_reply_opens_as_the_template_has_it(tmp_path, prompts, template, settings, shown):
    words = toy_tokenizer(controls=["<|start|>", "<|channel|>", "<|message|>", "<|end|>"])
    words.chat_template = template
    folder = save_tiny_model(tmp_path, tokenizer=words)
    sayable.Judge(folder, prompt=PROMPT, **settings)(["Go."])
    ending = reference.ids(words, shown)
    assert list(prompts[-1][-len(ending) :]) == ending


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model_type", "text", "vision"),
    [
        ("mistral3", {"model_type": "mistral"}, {"model_type": "pixtral", **SMALL, "head_dim": 8}),
        ("qwen2_5_vl", {"rope_parameters": THREE_AXES}, SEEING),
        ("qwen3_vl", {"rope_parameters": THREE_AXES}, {**SEEING, "deepstack_visual_indexes": []}),
    ],
)
def test_a_model_that_also_reads_images(tmp_path, prompts, model_type, text, vision):
    config = transformers.AutoConfig.for_model(
        model_type, text_config={**TEXT_MODEL, **text}, vision_config=vision
    )
    torch.manual_seed(0)
    model, words = transformers.AutoModelForImageTextToText.from_config(config), toy_tokenizer()
    model.eval().save_pretrained(tmp_path)
    words.chat_template = None
    words.save_pretrained(tmp_path)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": CHATML}))
    wanted = [reference.causal_logprob(model, words, text) for text in TEXTS]
    np.testing.assert_allclose(sayable.score(TEXTS, model=tmp_path)["logprob"], wanted, atol=1e-3)
    judged = sayable.Judge(tmp_path, prompt=PROMPT, mode="generate", max_tokens=2)(TEXTS)
    assert judged["p_acceptable"].notna().all()
    assert words.decode(prompts[-1]).endswith("<|im_start|>assistant\nIt is")


@pytest.mark.slow
def test_tekken_splits_text_as_mistral_does(tmp_path, prompts):
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    # The real vocabulary's commonest tokens, since converting all of it takes long.
    tekken = json.loads((files("mistral_common") / "data" / "tekken_240911.json").read_bytes())
    tekken["vocab"] = tekken["vocab"][:4000]
    tekken["config"] |= {"default_vocab_size": 5000, "num_vocab_tokens": 4000}
    (tmp_path / "tekken.json").write_text(json.dumps(tekken))
    config = transformers.MistralConfig(**{**TEXT_MODEL, "vocab_size": 5000})
    (model := transformers.MistralForCausalLM(config).eval()).save_pretrained(tmp_path)
    theirs = Tekkenizer.from_file(tmp_path / "tekken.json")
    tokens = [theirs.encode(text, bos=True, eos=False) for text in TEXTS]
    wanted = [sum(reference.next_token_logprobs(model, ids[:1], ids[1:])) for ids in tokens]
    np.testing.assert_allclose(sayable.score(TEXTS, model=tmp_path)["logprob"], wanted, atol=1e-3)


@pytest.mark.parametrize(
    ("method", "package"), [("awq", "gptqmodel"), ("bitsandbytes", "bitsandbytes")]
)
def test_quantised_weights_name_the_package_they_need(tmp_path, method, package):
    file = tmp_path / "config.json"
    save_tiny_model(tmp_path, tokenizer=None)
    settings = {"quant_method": method, "load_in_4bit": method == "bitsandbytes"}
    file.write_text(json.dumps({**json.loads(file.read_text()), "quantization_config": settings}))
    with pytest.raises(sayable.InputError, match=f"needs a package.*{package}"):
        sayable.score(TEXTS, model=tmp_path)


@pytest.mark.parametrize(
    "place",
    [(transformers.AutoModelForCausalLM, "from_pretrained"), (CausalRunner, "logprobs")],
    ids=["loading", "computing"],
)
def test_a_lack_of_memory_on_a_cpu_is_named(toy_chat, monkeypatch, place):
    monkeypatch.setattr(*place, lambda *_, **__: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(sayable.StoppedError, match="ran out of memory"):
        sayable.score(TEXTS, model=toy_chat)


def test_weights_are_sent_straight_to_the_gpus(toy_chat, monkeypatch):
    """Only what transformers is asked for: there may be no GPU here."""
    asked, usual = [], transformers.AutoModelForCausalLM.from_pretrained

    def load(folder, **options):
        asked.append({key: options.pop(key, None) for key in ("device_map", "max_memory")})
        return usual(folder, **options)

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", load)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for module in (devices, loading):
        monkeypatch.setattr(module, "gpu_fault", lambda device: "")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda n: (1000 * (n + 1), 4000))
    for device in ("auto", "cuda:1"):
        sayable.Scorer(toy_chat, device=device, dtype="auto")(TEXTS)
    assert asked == [
        {"device_map": "sequential", "max_memory": {0: 800, 1: 1600}},
        {"device_map": "cuda:1", "max_memory": None},
    ]
