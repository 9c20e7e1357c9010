import os
import shutil
import subprocess
from dataclasses import replace
from itertools import cycle

import pytest
from support.project import BIN, Project, needs_marian, write_lines

from synthmt.backends.ctranslate2.conversion import convert_model
from synthmt.backends.ctranslate2.decoder import CTranslate2Decoder, has_fast_avx512
from synthmt.backends.marian.decoder import MarianDecoder
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.registry import load_translator
from synthmt.backends.subword_translator import get_length_limit
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search, Subwords
from synthmt.corpora import demo
from synthmt.errors import SynthmtError
from synthmt.runtime.devices import Device
from synthmt.text.subwords import train_subwords

pytestmark = [needs_marian, pytest.mark.xdist_group("decoding")]

YAML_SENSITIVE_WORDS = ["null", "no", "~", "a:b", "#", '"', "\\", "好", "'"]
KINDS = {
    "tied": {"model": {"pre_norm": False, "width": 32}, "subwords": {"shared": True}},
    "untied": {"model": {"pre_norm": False, "width": 32, "tied_embeddings": False}},
    "lstm": {"model": {"preset": "lstm", "width": 32}, "training": {"batch_size": 16}},
}


def insert_sensitive_words(lines):
    return [f"{word} {line}" for word, line in zip(cycle(YAML_SENSITIVE_WORDS), lines)]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    paths = {}
    for kind, settings in KINDS.items():
        project = Project(tmp_path_factory.mktemp(kind))
        for code in ("pt", "zh"):
            write_lines(
                project.directory / f"train.{code}",
                insert_sensitive_words(demo.generate_lines("train", code)),
            )
        training = {"max_updates": 250, "validate_every": 250, "warmup": 50, "learning_rate": 0.01}
        project.configure(training=training).configure(**settings).train()
        paths[kind] = project.get_model_path()
    return paths


@pytest.mark.parametrize("kind", ["tied", "untied"])
def test_ctranslate2_equals_marian_in_greedy_float32(models, kind):
    model = TrainedModel.load(models[kind])
    assert {"▁null", "▁no", "~", "#", '"', "\\", "▁好"} <= set(model.target.pieces)
    sources = model.source.encode(insert_sensitive_words(demo.generate_lines("test", "pt")))
    options = TranslatorOptions(precision="float32")
    decoder = CTranslate2Decoder(convert_model(model), model.source, model.target, options)
    hypotheses = decoder.decode(sources)
    marian_hypotheses = MarianDecoder(model, options).decode(sources)
    limits = map(get_length_limit, sources)
    equal_count = sum(
        actual.ids[:limit] == expected.ids[:limit]
        for limit, actual, expected in zip(limits, hypotheses, marian_hypotheses, strict=True)
    )
    assert equal_count >= 0.99 * len(sources)
    assert len({tuple(hypothesis.ids) for hypothesis in hypotheses}) > 50


@pytest.mark.skipif(not has_fast_avx512(), reason="this CPU has no fast AVX-512")
def test_decoder_selects_avx512_and_matches_avx2_output(models):
    lines = insert_sensitive_words(demo.generate_lines("test", "pt"))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CT2_")}

    def run_translate(expected_isa, **variables):
        process = subprocess.run(
            [BIN / "synthmt", "translate", models["tied"], "--device", "cpu"],
            input="\n".join(lines),
            env=environment | {"CT2_VERBOSE": "1"} | variables,
            capture_output=True,
            text=True,
            check=True,
        )
        assert f"Selected ISA: {expected_isa}" in process.stderr
        return process.stdout.splitlines()

    pairs = zip(
        run_translate("AVX512"), run_translate("AVX2", CT2_FORCE_CPU_ISA="AVX2"), strict=True
    )
    assert sum(avx512 == avx2 for avx512, avx2 in pairs) >= 0.97 * len(lines)


@pytest.mark.parametrize("kind", ["tied", "lstm"])
def test_translator_keeps_blank_and_very_long_lines_aligned(models, kind):
    translator = load_translator(
        models[kind], TranslatorOptions(Search(beam=2), precision="float32")
    )
    short = insert_sensitive_words(demo.generate_lines("test", "pt")[:3])
    translations = translator.translate([short[0], " ", short[1], "um carro " * 750, short[2]])
    assert [t.text for t in translations[::2]] == [t.text for t in translator.translate(short)]
    assert len({t.text for t in translations}) == 5
    assert translations[1].text == ""
    assert translations[3].truncated


@pytest.mark.parametrize("kind", ["tied", "lstm"])
@pytest.mark.parametrize("top_k", [0, 5])
def test_sampling_is_seeded(models, kind, top_k):
    def sample_translations(seed):
        search = Search(sample_from=top_k, seed=seed)
        translator = load_translator(models[kind], TranslatorOptions(search, Device(threads=2)))
        return translator.translate(demo.generate_lines("test", "pt")[:40])

    assert sample_translations(1) == sample_translations(1) != sample_translations(2)


def test_load_rejects_another_vocabulary_of_the_same_size(models, tmp_path):
    shutil.copytree(models["untied"].parent, tmp_path / "model")
    own = TrainedModel.load(tmp_path / "model/model.npz").source
    other = train_subwords(
        demo.generate_lines("mono", "pt"), Subwords(size=len(own.pieces)), "other"
    )
    assert len(replace(own, subwords=other).pieces) == len(own.pieces)
    (tmp_path / "model/source.spm").write_bytes(other)
    with pytest.raises(SynthmtError, match=r"source\.spm is not the vocabulary"):
        TrainedModel.load(tmp_path / "model/model.npz")
