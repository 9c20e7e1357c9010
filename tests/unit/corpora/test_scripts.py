import pytest

from synthmt.corpora.scripts import check_scripts
from synthmt.errors import SynthmtError

ENGLISH = ["The river is wide."]
CYRILLIC = ["Река је широка."]
SERBIAN_LATIN = ["Reka je široka."]
GREEK = ["ὁ ποταμὸς εὐρύς ἐστιν (sic)"]


@pytest.mark.parametrize("part", ["train", "dev", "mono"])
def test_pipeline_refuses_swapped_files(study, part):
    study.configure(**{part: {"pt": f"{part}.zh", "zh": f"{part}.pt"}})
    with pytest.raises(SynthmtError, match=rf"corpora\.{part}\.pt .*swapped"):
        study.clean()


def test_pipeline_refuses_a_pool_in_the_other_script(study):
    with pytest.raises(SynthmtError, match=r"corpora\.pools\.news\.zh .*swapped"):
        study.configure(pools={"news": {"zh": "mono.pt"}}).clean()


@pytest.mark.parametrize(
    ("code", "train_lines", "other_lines"),
    [
        ("sr", CYRILLIC, SERBIAN_LATIN),
        ("sr", SERBIAN_LATIN, CYRILLIC),
        ("grc", GREEK, GREEK),
        ("grc", ["ὁ ποταμὸς εὐρύς"], GREEK),
        ("ur-Aran", ["دریا چوڑا ہے"], ["یہ UN ہے اور دریا"]),
        ("de-Latf", ["Der Fluss"], ["Der Bach"]),
        ("hi", ["nadi chaudi hai"], ["nadi gehri hai"]),
        ("xx-Qaaa", ["abc"], ["def"]),
    ],
)
def test_check_scripts_accepts_unusual_scripts_and_still_finds_a_swap(
    code, train_lines, other_lines
):
    samples = {"train": {"en": ENGLISH, code: train_lines}}
    check_scripts(samples | {"dev": {"en": ENGLISH, code: other_lines}})
    if not train_lines[0].isascii() and train_lines != SERBIAN_LATIN:
        with pytest.raises(SynthmtError, match=r"corpora\.dev\.en"):
            check_scripts(samples | {"dev": {"en": train_lines, code: ENGLISH}})
