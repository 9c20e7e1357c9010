from statistics import fmean

import pytest
from support.project import Project

from synthmt.backends.ctranslate2.conversion import convert_model
from synthmt.backends.ctranslate2.decoder import CTranslate2Decoder
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.torch.translation import create_transformer_decoder
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search
from synthmt.corpora import demo


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("search") / "project")
    project.configure(
        trainer="torch",
        model={"decoder_layers": 2},
        training={"preset": "standard", "max_updates": 150, "validate_every": 150},
    ).train()
    return TrainedModel.load(project.get_model_path())


@pytest.mark.parametrize("beam", [1, 4])
def test_search_equals_ctranslate2_in_float32(model, beam):
    options = TranslatorOptions(Search(beam=beam), precision="float32")
    sources = model.source.encode(demo.generate_lines("mono", "pt")[:300])
    actual = create_transformer_decoder(model, options).decode(sources)
    reference = CTranslate2Decoder(convert_model(model), model.source, model.target, options)
    # One at a time, since CTranslate2 has one length limit for a whole batch.
    expected = [reference.decode([source])[0] for source in sources]
    assert len({tuple(ids) for ids, _ in expected}) > len(sources) / 2
    matches = [
        hypothesis == (ids, pytest.approx(score, abs=1e-4))
        for hypothesis, (ids, score) in zip(actual, expected, strict=True)
    ]
    assert fmean(matches) >= 0.99
