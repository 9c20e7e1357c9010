import pytest

from synthmt.config.sources import Corpora
from synthmt.errors import SynthmtError

RELEASED_CLEANING = {"remove_authentic": False, "relative_ratio": False, "rules_version": 1}


@pytest.mark.parametrize(
    "test_set",
    [{"held_out": 20}, {"pt": "test.pt", "zh": "test.zh", "overlap": "score-unseen"}],
)
def test_pipeline_keeps_pools_and_synthetic_pairs_from_changing_other_parts(study, test_set):
    study.corpora["test"] = {"news": test_set}
    expected = study.clean()
    new_lines = {code: study.get_unused_lines(code, 0, 50) for code in ("pt", "zh")}
    leaked_lines = {
        code: [*lines, expected[f"test/news.{code}"][0], expected[f"dev.{code}"][0], lines[0]]
        for code, lines in new_lines.items()
    }
    sides = study.write_sides("outside", **leaked_lines)
    study.configure(
        pools={"web": {"zh": sides["zh"]}}, synthetic={"llm": sides | {"original": "zh"}}
    )
    cleaned = study.clean(subset_sizes=(30,))
    assert {name: cleaned[name] for name in expected} == expected
    assert sorted(cleaned["pools/web.zh"]) == sorted(new_lines["zh"])
    synthetic_pairs = list(
        zip(cleaned["synthetic/llm.pt"], cleaned["synthetic/llm.zh"], strict=True)
    )
    original_pairs = list(zip(*new_lines.values(), strict=True))
    assert synthetic_pairs != original_pairs
    assert sorted(synthetic_pairs) == sorted(original_pairs)
    counts = study.read_counts("synthetic/llm")
    assert (counts["overlap"], counts["duplicate"]) == (2, 1)
    metadata = study.load_metadata()
    for part, code in Corpora.model_validate(study.corpora).list_training_parts():
        assert metadata.get_line_count(part, code) == len(cleaned[f"{part}.{code}"])


def test_pipeline_removes_authentic_lines_from_pools(study):
    new_lines = study.get_unused_lines("zh", 0, 5)
    sides = study.write_sides("reused", zh=study.read_input("train.zh") + new_lines)
    cleaned = study.configure(mono=sides, pools={"reused": sides}).clean()
    for part in ("mono", "pools/reused"):
        assert sorted(cleaned[f"{part}.zh"]) == sorted(new_lines)
        assert study.read_counts(part, "zh")["authentic"] == 100


def test_pipeline_refuses_the_training_file_as_a_pool(study):
    with pytest.raises(SynthmtError, match=r"mono\.zh has no line that is not in corpora\.train"):
        study.configure(mono={"zh": "train.zh"}).clean()


def test_pipeline_restores_the_released_rules_on_request(study):
    lines = ["\u200fUm guarda ##AT##-##AT## chuva.", "<range>", study.read_input("train.pt")[0]]
    study.write_sides("mono", pt=lines)
    assert study.clean()["mono.pt"] == ["Um guarda-chuva."]
    study.configure(cleaning=RELEASED_CLEANING, mono_order="file")
    assert study.clean()["mono.pt"] == lines


def test_pipeline_takes_scripts_from_the_text(study):
    def rename_language(sides):
        return {"pt": sides["pt"], "qaa": sides["zh"]}

    study.corpora = {
        "train": rename_language(study.corpora["train"]),
        "dev": rename_language(study.corpora["dev"]),
        "test": {"news": rename_language(study.corpora["test"]["news"])},
    }
    assert len(study.clean()["train.qaa"]) == 100
    assert study.load_metadata().get_language("qaa").tag == "qaa-Hani"


@pytest.mark.parametrize(
    ("key", "entries", "expected"),
    [
        ("test", {"held_out": 400}, "`test: {news: {held_out: 400}}`"),
        ("test", {"pt": "a", "zh": "b"}, "`test: {news: {pt: ..., zh: ...}}`"),
        ("pools", {"zh": {"path": "a"}}, "`pools: {news: {zh: ...}}`"),
        ("synthetic", {"original": "zh", "pt": "a", "zh": "b"}, "{nllb: {original: zh, pt: ..."),
        ("synthetic", {"llm": {"original": "zh", "zh": "b"}}, "`synthetic.llm` lacks `pt`"),
        ("synthetic", {"llm": {"original": "en", "pt": "a", "zh": "b"}}, "original` is `en`"),
        ("pools", {"web": {"en": "a"}}, "`pools.web.en` is not one of the languages"),
    ],
)
def test_corpora_settings_name_the_fix_for_a_mistake(study, key, entries, expected):
    with pytest.raises(ValueError) as error:
        Corpora.model_validate(study.corpora | {key: entries})
    assert expected in error.value.errors()[0]["msg"]


def test_pool_of_paragraphs_is_refused_until_its_sentences_are_split(study):
    sentences = study.get_unused_lines("zh", 0, 200)
    study.write_sides("articles", zh=["".join(sentences[:100]), "".join(sentences[100:])])
    with pytest.raises(SynthmtError, match="split_sentences: true"):
        study.configure(mono={"zh": "articles.zh"}).clean()
    source = {"path": "articles.zh", "split_sentences": True}
    assert sorted(study.configure(mono={"zh": source}).clean()["mono.zh"]) == sorted(sentences)
    with pytest.raises(ValueError, match="would misalign pairs"):
        study.configure(train={"zh": source}).clean()
