"""Hugging Face models as they are published: language tokens, decoding and bad files."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
import transformers
from support.huggingface_models import FAMILIES, import_model, save_model

from synthmt.backends.huggingface import backend
from synthmt.backends.huggingface.exporting import export_fine_tuned_model
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search
from synthmt.errors import SynthmtError

pytestmark = pytest.mark.xdist_group("huggingface")

LINES = ["a b c d", "h g", "", "c a f e d a b", "b"]
FLOAT32 = TranslatorOptions(precision="float32")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {name: save_model(name, root / name, weight_std=0.4) for name in (*FAMILIES, "longt5")}


def translate_with_base(directory, options=FLOAT32, lines=LINES):
    checkpoint, vocabularies, _ = import_model(directory)
    return backend.create_translator(checkpoint, *vocabularies, options).translate(lines)


@pytest.mark.parametrize(
    ("family", "codes", "prefix"),
    [
        ("nllb", ("eng_Latn", "deu_Latn"), ""),
        ("m2m100", ("en", "de"), ""),
        ("mbart50", ("en_XX", "de_DE"), ""),
        ("mbart25", ("en_XX", "de_DE"), ""),
        ("madlad", None, "<2de> "),
        ("opus", None, ">>deu<< "),
        ("t5", None, ""),
    ],
)
def test_token_format_equals_the_one_that_transformers_trains_with(models, family, codes, prefix):
    _, (source, target), problems = import_model(models[family])
    languages = dict(zip(("src_lang", "tgt_lang"), codes or (), strict=False))
    tokenizer = transformers.AutoTokenizer.from_pretrained(models[family], **languages)
    expected = tokenizer(prefix + "b a d", text_target="c a b")
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(models[family])
    decoder_inputs = []
    model.get_decoder().embed_tokens.register_forward_pre_hook(
        lambda _, inputs: decoder_inputs.append(inputs[0][0].tolist())
    )
    model(torch.tensor([expected.input_ids]), labels=torch.tensor([expected.labels]))

    token_format = source.record.token_format
    [source_ids] = source.encode_training_lines(["b a d"], None)
    [target_ids] = target.encode_training_lines(["c a b"], None)
    decoder_ids = [*token_format.decoder_prompt, *target_ids]
    assert not problems
    assert [*source_ids, token_format.source_suffix[-1]] == expected.input_ids
    assert decoder_inputs[-1][: len(decoder_ids)] == decoder_ids
    assert target.decode([expected.labels]) == ["c a b"]


@pytest.mark.parametrize("family", FAMILIES)
def test_ctranslate2_and_generate_give_equal_text_and_scores(models, family, monkeypatch):
    lines = ["a b c d", "h g f e", "", "c a f e"]  # One length, and so one limit on the output's.
    converted = translate_with_base(models[family], lines=lines)
    monkeypatch.setattr(backend, "is_convertible", lambda config: False)
    generated = translate_with_base(models[family], lines=lines)
    assert [result.score for result in converted] == pytest.approx(
        [result.score for result in generated], rel=0.003
    )
    assert [result.text for result in converted] == [result.text for result in generated]
    assert converted[0].score < 0
    assert converted[2].text == ""


@pytest.mark.parametrize("family", ["t5", "longt5"])
def test_sampling_depends_only_on_the_seed(models, family):
    def sample_texts(seed, top_k):
        options = replace(FLOAT32, search=Search(sample_from=top_k, seed=seed))
        return [result.text for result in translate_with_base(models[family], options)]

    assert sample_texts(1, top_k=0) == sample_texts(1, top_k=0)
    assert len({tuple(sample_texts(*arguments)) for arguments in ((1, 0), (2, 0), (1, 2))}) == 3


def test_beam_search_without_ctranslate2_finds_likelier_output(models):
    greedy, beam = (
        translate_with_base(models["longt5"], replace(FLOAT32, search=Search(beam=width)))
        for width in (1, 4)
    )
    assert sum(result.score for result in beam) > sum(result.score for result in greedy)


def test_input_longer_than_the_position_table_is_translated_in_pieces(models):
    [result] = translate_with_base(models["opus"], lines=["a b " * 100])
    assert result.truncated


@pytest.mark.parametrize("family", ["nllb", "madlad", "opus"])
def test_text_cannot_spell_a_special_token(models, family):
    _, (source, _), _ = import_model(models[family])
    [ids] = source.encode([">>deu<< a deu_Latn <2de> </s> b"])
    token_format = source.record.token_format
    assert not set(ids) & {token_format.eos_id, *token_format.language_ids}


@pytest.mark.parametrize("family", FAMILIES[:-1])
def test_missing_language_gets_a_token_that_survives_export(models, family, tmp_path, monkeypatch):
    checkpoint, vocabularies, problems = import_model(models[family], "pcm-bbj")
    assert "no language token for `bbj`" in problems[-1]
    assert checkpoint.record.token_format.added_tokens
    [expected] = backend.create_translator(checkpoint, *vocabularies, FLOAT32).translate(["a b c"])

    details = export_fine_tuned_model(checkpoint, models[family], tmp_path, beam=1)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(details.usage.split("```")[1].removeprefix("python"), namespace)
    namespace["model"].generation_config.max_length = 12
    text = " ".join(namespace["translate"]("a b c").split())
    assert expected.text.startswith(text)
    tokens = checkpoint.record.token_format.added_tokens
    assert namespace["tokenizer"].convert_tokens_to_ids([*tokens]) == [*tokens.values()]
    exported = namespace["model"]
    is_tied = exported.get_output_embeddings().weight is exported.get_input_embeddings().weight
    assert is_tied == (family != "madlad")


def test_languages_key_overrides_a_token(models):
    checkpoint, (source, _), problems = import_model(
        models["nllb"], "en-ff", languages={"ff": "fuv_Latn"}
    )
    assert not problems
    prompt = checkpoint.record.token_format.decoder_prompt
    assert source.tokenizer.convert_ids_to_tokens(list(prompt)) == ["</s>", "fuv_Latn"]


@pytest.mark.parametrize(
    ("family", "direction", "keys", "message"),
    [
        ("nllb", "en-ff", {"languages": {"ff": "fuv_latn"}}, "languages.ff: .* `fuv_Latn`"),
        ("opus", "en-pt", {}, "could be any of the model's pt_BR, pt_PT"),
        ("opus", "en-de", {"prefix": ">>ger<<"}, "prefix: the model has no label `>>ger<<`"),
        ("t5", "en-de", {"languages": {"de": "deu"}}, "no language tokens: use `prefix`"),
    ],
)
def test_import_rejects_wrong_language_keys(models, family, direction, keys, message):
    with pytest.raises(SynthmtError, match=message):
        import_model(models[family], direction, **keys)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_bilingual_opus_model_is_refused_in_another_direction(models, tmp_path):
    directory = shutil.copytree(models["opus"], tmp_path / "model")
    vocabulary = (directory / "vocab.json").read_text().replace(">>", "x")
    (directory / "vocab.json").write_text(vocabulary)
    edit_json(directory / "tokenizer_config.json", source_lang="en", target_lang="deu")
    assert not import_model(directory, "en-de")[2]
    assert "is `en`, not `de`" in import_model(directory, "de-en")[2][0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "never runs"),
        ({"model_type": "gpt2"}, "not a text encoder-decoder"),
        ({"num_layers": 2}, "its weights lack"),
        ({"d_ff": 8}, "cannot load the weights"),
    ],
)
def test_import_rejects_unusable_config(models, tmp_path, changes, message):
    directory = shutil.copytree(models["t5"], tmp_path / "model")
    edit_json(directory / "config.json", **changes)
    with pytest.raises(SynthmtError, match=message):
        import_model(directory)


def test_import_rejects_model_without_tokenizer(models, tmp_path):
    ignored = shutil.ignore_patterns("tokenizer*")
    with pytest.raises(SynthmtError, match="no tokenizer file"):
        import_model(shutil.copytree(models["t5"], tmp_path / "model", ignore=ignored))
