import pytest

from synthmt.errors import SynthmtError
from synthmt.storage.files import write_json

USED_LINE_COUNT = 20
USAGE_KEYS = {"mono": "zh", "pools/web": "pools/web.zh", "synthetic/llm": "synthetic/llm.zh"}


@pytest.fixture
def cleaned(study):
    """The cleaned files of a study whose models have used a prefix of every pool."""
    pool = study.write_sides("web", zh=study.get_unused_lines("zh", 0, 60))
    pairs = study.write_sides(
        "llm", **{c: study.get_unused_lines(c, 60, 120) for c in ("pt", "zh")}
    )
    study.configure(pools={"web": pool}, synthetic={"llm": pairs | {"original": "zh"}})
    files = study.clean()
    write_manifest(study, "baseline", "key-1", {})
    write_manifest(study, "augmented", "key-2", dict.fromkeys(USAGE_KEYS.values(), USED_LINE_COUNT))
    return files


def write_manifest(study, name, store_key, used_lines):
    manifest = {"store": store_key, "monolingual_lines": used_lines}
    write_json(study.layout.models / name / "manifest.json", manifest)


def add_test_set(study, code, line, overlap=None):
    lines = {"pt": ["Uma frase nova.", "Outra frase."], "zh": ["一个新句子。", "另一个句子。"]}
    lines[code][1] = line
    study.configure(test={"late": study.write_sides("late", **lines)})
    study.corpora["test"]["late"]["overlap"] = overlap
    return study


@pytest.mark.parametrize(
    "name", ["train.pt", "mono.zh", "pools/web.zh", "synthetic/llm.zh", "synthetic/llm.pt"]
)
def test_check_late_overlap_refuses_a_used_line_until_it_is_removed(study, cleaned, name):
    code, line = name[-2:], cleaned[name][USED_LINE_COUNT - 1]
    for _ in range(2):
        with pytest.raises(SynthmtError, match=r"1 of the 2 lines of corpora\.test\.late"):
            add_test_set(study, code, line).clean()
    assert line not in add_test_set(study, code, line, "remove").clean()[name]


@pytest.mark.parametrize("part", USAGE_KEYS)
def test_check_late_overlap_accepts_an_unused_line(study, cleaned, part):
    lines = cleaned[f"{part}.zh"]
    line = lines.pop(USED_LINE_COUNT)
    assert add_test_set(study, "zh", line).clean()[f"{part}.zh"] == lines


def test_check_late_overlap_keeps_the_models_under_score_unseen(study, cleaned):
    files = add_test_set(study, "zh", cleaned["mono.zh"][0], "score-unseen").clean()
    assert {name: files[name] for name in cleaned} == cleaned
    assert files["test/late.zh"] == ["一个新句子。"]


def test_check_late_overlap_names_pool_lines_that_score_unseen_would_remove(study, cleaned):
    with pytest.raises(SynthmtError, match=r"delete line\(s\) 2 from the test set"):
        add_test_set(study, "zh", cleaned["pools/web.zh"][0], "score-unseen").clean()


def test_check_late_overlap_remembers_the_text_across_other_cleanings(study, cleaned):
    study.configure(mono={"zh": "web.zh"}).clean()
    study.configure(mono={"zh": "mono.zh"})
    with pytest.raises(SynthmtError, match="finished models"):
        add_test_set(study, "zh", cleaned["mono.zh"][0]).clean()


def test_check_late_overlap_forgets_replaced_models(study, cleaned):
    line = cleaned["mono.zh"][0]
    expected = add_test_set(study, "zh", line, "remove").clean()
    write_manifest(study, "augmented", "key-3", {"zh": USED_LINE_COUNT})
    assert add_test_set(study, "zh", line).clean() == expected


def test_archive_training_text_tolerates_damaged_files(study, cleaned):
    study.clean()
    for path in [*study.layout.store.glob("*.npz"), study.layout.models / "baseline/manifest.json"]:
        path.write_bytes(b"\xff garbage")
    assert study.clean() == cleaned
