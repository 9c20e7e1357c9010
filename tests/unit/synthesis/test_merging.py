import pytest

from synthmt.backends.translator import Translation
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.synthesis.merging import apply_casing


@pytest.mark.parametrize(
    ("lowercase", "rules_version", "expected"),
    [(True, 2, "ılık su"), (False, 2, "Ilık su"), (True, 1, "Ilık su")],
)
def test_apply_casing_lowercases_as_the_corpora_are(lowercase, rules_version, expected):
    metadata = CorpusMetadata(
        authentic=1,
        monolingual={},
        tokenised={},
        seen={},
        lowercase=lowercase,
        rules_version=rules_version,
    )
    pairs = iter([("warm water", Translation("Ilık su", -1.0, False))])
    assert list(apply_casing(pairs, metadata, "tr")) == [
        ("warm water", Translation(expected, -1.0, False))
    ]
