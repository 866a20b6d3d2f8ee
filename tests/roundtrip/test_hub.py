"""A real T5, and tiny models of the other families that have learnt a few phrases by heart."""

import io
import json
import shutil

import pandas as pd
import pytest

from sayable._api.roundtrip import roundtrip
from sayable._core.errors import InputError
from sayable._corpus.roundtrip import hub
from sayable._corpus.roundtrip.translation import _NAMES, OPUS_MT, model_name
from tests.tiny_models import FLAN, GPT2

PHRASES = [
    ("en", "de", "he left", "er ging"),
    ("de", "en", "er ging", "he went"),
    ("en", "fr", "he left", "il part"),
    ("fr", "en", "il part", "he left"),
]
HE_LEFT = pd.DataFrame({"sentence": ["he left"]})


@pytest.mark.slow
def test_t5_gives_what_transformers_gives_one_sentence_at_a_time():
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, model = (
        AutoTokenizer.from_pretrained(FLAN),
        AutoModelForSeq2SeqLM.from_pretrained(FLAN),
    )

    def alone(prompt):
        output = model.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=60)
        return tokenizer.decode(output[0], skip_special_tokens=True)

    sentences = ["The house is old.", "My sister bought a new car in the city yesterday."]
    items = pd.DataFrame({"sentence": [*sentences, "word " * 600]})
    made = roundtrip(items, pivots=["de"], model=FLAN).query("pivot == 'de'")
    german = [alone(f"translate English to German: {sentence}") for sentence in sentences]
    assert made["translation"].tolist() == german
    assert made["text"].tolist() == [alone(f"translate German to English: {g}") for g in german]
    assert "Haus" in german[0]


@pytest.fixture(scope="module")
def pieces(tmp_path_factory):
    import sentencepiece

    folder, model = tmp_path_factory.mktemp("pieces"), io.BytesIO()
    texts = [text for phrase in PHRASES for text in phrase[2:]]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, model_type="char", minloglevel=2
    )
    (folder / "pieces.spm").write_bytes(model.getvalue())
    letters = sorted(set("".join(texts).replace(" ", "▁")))
    vocabulary = {piece: n for n, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *letters])}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    return str(folder / "vocab.json"), str(folder / "pieces.spm"), vocabulary


def teach(folder, kind, tokenizer, phrases, codes=None):
    import torch
    from transformers import AutoConfig, AutoModelForSeq2SeqLM

    inputs, labels = [], []
    for source, target, text, translation in phrases:
        if codes:
            tokenizer.src_lang, tokenizer.tgt_lang = codes[source], codes[target]
        pair = tokenizer(text, text_target=translation)
        inputs.append(pair["input_ids"])
        labels.append(pair["labels"])
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    config = AutoConfig.for_model(
        kind,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
        **{"d_model": 32, "dropout": 0.0, "attention_dropout": 0.0, "vocab_size": 300},
        **{"encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0, "init_std": 0.2},
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        forced_eos_token_id=tokenizer.eos_token_id,
        decoder_start_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_config(config)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(200):
        optimizer.zero_grad()
        output = model(input_ids=torch.tensor(inputs), labels=torch.tensor(labels))
        # A language token is forced, and cannot be learnt.
        if (output.logits.argmax(-1) == torch.tensor(labels))[:, 1 if codes else 0 :].all():
            break
        output.loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def assert_both_trips(model):
    made = roundtrip(HE_LEFT, pivots=["de", "fr"], model=str(model))
    assert made[["translation", "text", "unchanged"]].to_numpy().tolist() == [
        ["", "he left", False],
        ["er ging", "he went", False],
        ["il part", "he left", True],
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Recommended")
def test_opus_mt_takes_a_model_for_each_direction(tmp_path, pieces):
    from transformers import MarianTokenizer

    tokenizer = MarianTokenizer(pieces[1], pieces[1], pieces[0])
    for phrase in PHRASES:
        teach(tmp_path / f"{phrase[0]}-{phrase[1]}", "marian", tokenizer, [phrase])
    assert_both_trips(tmp_path / "{source}-{target}")
    with pytest.raises(InputError, match="one way only"):
        roundtrip(HE_LEFT, model=str(tmp_path / "en-de"))
    with pytest.raises(InputError, match=r"no model folder .*en-cs"):
        roundtrip(HE_LEFT, model=str(tmp_path / "{source}-{target}"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Recommended")
def test_a_text_that_the_limit_cuts_off_is_left_out(tmp_path, pieces, caplog):
    from transformers import MarianMTModel, MarianTokenizer

    teach(
        tmp_path / "en-de", "marian", MarianTokenizer(pieces[1], pieces[1], pieces[0]), PHRASES[:1]
    )
    endless = MarianMTModel.from_pretrained(tmp_path / "en-de")
    endless.final_logits_bias[0, pieces[2]["e"]] = 1000
    assert endless.generation_config.forced_eos_token_id == pieces[2]["</s>"]
    endless.save_pretrained(tmp_path / "en-de")
    shutil.copytree(tmp_path / "en-de", tmp_path / "de-en")
    made = roundtrip(HE_LEFT, pivots=["de"], model=str(tmp_path / "{source}-{target}"))
    assert made["pivot"].tolist() == ["original"] and "never finished" in caplog.text


def test_m2m_100_is_told_its_languages_and_loaded_once(tmp_path, pieces, cli, monkeypatch):
    from transformers import M2M100Tokenizer

    codes = {code: code for code in ("en", "de", "fr")}
    teach(tmp_path, "m2m_100", M2M100Tokenizer(*pieces[:2]), PHRASES, codes)
    loads, load = [], hub.load_weights
    monkeypatch.setattr(hub, "load_weights", lambda *a, **k: loads.append(k) or load(*a, **k))
    assert_both_trips(tmp_path)
    assert loads == [{"device": "auto"}]
    command = ("roundtrip", "-", "--model", tmp_path, "--out", tmp_path / "items.csv")
    result = cli(*command, "--device", "cuda:99", stdin="sentence\nhe left\n")
    assert result.exit_code == 2 and "no device 'cuda:99'" in result.stderr


@pytest.mark.gpu
def test_nllb_is_told_its_languages(tmp_path, pieces):
    from transformers import NllbTokenizer

    codes = {"en": "eng_Latn", "de": "deu_Latn", "fr": "fra_Latn"}
    tokenizer = NllbTokenizer(vocab=pieces[2], merges=[], extra_special_tokens=list(codes.values()))
    teach(tmp_path, "m2m_100", tokenizer, PHRASES, codes)
    assert_both_trips(tmp_path)
    with pytest.raises(InputError, match="no code for Czech"):
        roundtrip(HE_LEFT, pivots=["cs"], model=str(tmp_path))


@pytest.mark.slow
def test_a_model_that_does_not_translate_is_refused():
    with pytest.raises(InputError, match="not a translation model"):
        roundtrip(HE_LEFT, model=GPT2)


def language_token(tokenizer, code):
    from sayable._backends.source import ModelSource

    translator = hub.HubTranslator(ModelSource("m", "1"), "cpu", shared=False)
    return translator._language_token(tokenizer, code)


def test_every_listed_language_has_its_code_in_m2m_100_and_nllb(pieces):
    from transformers import M2M100Tokenizer, NllbTokenizer
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    m2m = M2M100Tokenizer(*pieces[:2])
    assert [language_token(m2m, code) for code in _NAMES] == [f"__{code}__" for code in _NAMES]
    nllb = NllbTokenizer(vocab=pieces[2], merges=[], extra_special_tokens=FAIRSEQ_LANGUAGE_CODES)
    assert " ".join(language_token(nllb, code) for code in _NAMES) == (
        "arb_Arab bul_Cyrl cat_Latn ces_Latn dan_Latn deu_Latn ell_Grek eng_Latn spa_Latn est_Latn "
        "fin_Latn fra_Latn heb_Hebr hin_Deva hun_Latn ind_Latn ita_Latn jpn_Jpan kor_Hang nld_Latn "
        "nob_Latn pol_Latn por_Latn ron_Latn rus_Cyrl slk_Latn swe_Latn tha_Thai tur_Latn ukr_Cyrl "
        "vie_Latn zho_Hans"
    )
    unlisted = {"sw": "swh_Latn", "fa": "pes_Arab", "tl": "tgl_Latn", "zh-TW": "zho_Hant"}
    assert {code: language_token(nllb, code) for code in unlisted} == unlisted
    assert all(language_token(nllb, code) == code for code in FAIRSEQ_LANGUAGE_CODES)


CHINESE = "cjy_Hans cjy_Hant cmn cmn_Hans cmn_Hant gan lzh lzh_Hans nan wuu yue yue_Hans yue_Hant"


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize(
    ("code", "model", "targets", "expected"),
    [
        # The targets are from each model's page in Helsinki-NLP's Tatoeba-Challenge.
        ("zh", "en-zh", CHINESE, "cmn_Hans"),
        ("ar", "en-ar", "acm afb apc apc_Latn ara ara_Latn arq arq_Latn ary arz", "ara"),
        ("bg", "en-bg", "bul bul_Latn", "bul"),
        ("vi", "en-vi", "vie vie_Hani", "vie"),
        ("no", "en-gmq", "dan fao isl nno nob nob_Hebr non_Latn swe", "nob"),
        ("pl", "en-zlw", "ces csb_Latn dsb hsb pol", "pol"),
        ("pt", "en-roa", "cat fra glg ita por ron spa", "por"),
        ("tr", "en-trk", "aze_Latn ota_Latn tuk tuk_Latn tur", "tur"),
    ],
)
def test_opus_mt_models_with_several_targets(tmp_path, pieces, code, model, targets, expected):
    from transformers import MarianTokenizer

    assert model_name(OPUS_MT, "en", code) == f"Helsinki-NLP/opus-mt-{model}"
    vocabulary = [*pieces[2], *(f">>{target}<<" for target in targets.split())]
    (tmp_path / "vocab.json").write_text(json.dumps({t: n for n, t in enumerate(vocabulary)}))
    tokenizer = MarianTokenizer(pieces[1], pieces[1], str(tmp_path / "vocab.json"))
    token = language_token(tokenizer, code)
    first = tokenizer(f"{token} he left", split_special_tokens=True)["input_ids"][0]
    assert vocabulary[first] == f">>{expected}<<"


def test_a_language_that_opus_mt_lacks_gets_another_model_named():
    with pytest.raises(InputError, match=r"English to Korean.*m2m100"):
        roundtrip(HE_LEFT, pivots=["de", "ko"])
