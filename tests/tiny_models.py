"""Real architectures and tokenizers with small random weights, saved as model folders."""

import pytest

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-uncased"
ROBERTA = "FacebookAI/roberta-base"
FLAN = "google/flan-t5-small"

SMALL = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    # Wide enough that a wrong mask or position moves the output.
    "initializer_range": 0.3,
}


def save_tiny_model(folder, model_type="llama", *, tokenizer=SMOLLM, seed=0, **settings):
    import torch
    import transformers

    words = transformers.AutoTokenizer.from_pretrained(tokenizer)
    special = {f"{n}_token_id": getattr(words, f"{n}_token_id") for n in ("bos", "eos", "pad")}
    config = transformers.AutoConfig.for_model(
        model_type, **{**SMALL, **special, "vocab_size": len(words), **settings}
    )
    masked = model_type in ("bert", "roberta")
    auto = transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForCausalLM
    torch.manual_seed(seed)
    auto.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_chat(tmp_path_factory):
    """A Llama with SmolLM2's tokenizer and chat template: a judge or a causal scorer."""
    return save_tiny_model(tmp_path_factory.mktemp("tiny_chat"), num_key_value_heads=2)


@pytest.fixture(scope="session")
def tiny_masked(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny_masked"), "bert", tokenizer=BERT)
