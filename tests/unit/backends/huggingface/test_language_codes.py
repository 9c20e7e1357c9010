import pytest

from synthmt.backends.huggingface.language_codes import select_model_code
from synthmt.languages import get_language

NLLB = [
    "aka_Latn",
    "arb_Arab",
    "ary_Arab",
    "eng_Latn",
    "kas_Arab",
    "kas_Deva",
    "nob_Latn",
    "por_Latn",
    "srp_Cyrl",
]
NLLB += ["swh_Latn", "twi_Latn", "yue_Hant", "zho_Hans", "zho_Hant"]
MADLAD = ["bn", "bn_Latn", "fr", "fr_CA", "sr", "zh", "zh_Hant", "zh_Latn"]


@pytest.mark.parametrize(
    ("code", "sample", "model_codes", "expected"),
    [
        ("en", "", NLLB, "eng_Latn"),
        ("eng_Latn", "", NLLB, "eng_Latn"),
        ("pt-BR", "", NLLB, "por_Latn"),
        ("ar", "", NLLB, "arb_Arab"),
        ("sw", "", NLLB, "swh_Latn"),
        ("no", "", NLLB, "nob_Latn"),
        ("tw", "", NLLB, "twi_Latn"),
        ("ak", "", NLLB, "aka_Latn"),
        ("zh", "", NLLB, "zho_Hans"),
        ("zh-TW", "", NLLB, "zho_Hant"),
        ("yue", "", NLLB, "yue_Hant"),
        ("ks", "कश्मीर", NLLB, "kas_Deva"),
        ("sr", "Београд", NLLB, "srp_Cyrl"),
        ("sr", "Beograd", NLLB, None),
        ("pcm", "", NLLB, None),
        ("sr", "Beograd", MADLAD, "sr"),
        ("zh", "", MADLAD, "zh"),
        ("zh-HK", "", MADLAD, "zh_Hant"),
        ("bn", "Dhaka", MADLAD, "bn_Latn"),
        ("fra", "", MADLAD, "fr"),
        ("fr-CA", "", MADLAD, "fr_CA"),
        ("zh", "", ["cmn_Hans", "cmn_Hant", "yue"], "cmn_Hans"),
    ],
)
def test_select_model_code_matches_language_and_script(code, sample, model_codes, expected):
    assert select_model_code(code, get_language(code, [sample]), model_codes) == expected
