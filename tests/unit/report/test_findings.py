import unicodedata
from dataclasses import replace

import pytest
from support.study_results import StudyResults, generate_lines

from synthmt.report.comparison_group import load_comparison_groups
from synthmt.report.findings import TOKENISED_NOTICE, describe_finding, list_notices


def load_group(study):
    return load_comparison_groups(study.layout, study.rows, "bleu")[0]


def test_describe_finding_chooses_the_best_system_on_dev(study):
    study.add_row("baseline", 0.3, dev_bleu=10)
    study.add_row("best-on-test", 0.05, dev_bleu=11)
    study.add_row("best-on-dev", 0.6, dev_bleu=12)
    finding = describe_finding(load_group(study))
    assert "is best-on-dev 1:1." in finding
    assert "a real loss (p < 0.001; one seed" in finding


def test_describe_finding_lists_the_systems_tied_with_the_best(study):
    study.add_row("baseline", 0.5, dev_bleu=10)
    study.add_row("winner", 0.1, dev_bleu=13, translation_seed=7)
    study.add_row("same-output", 0.1, dev_bleu=13, translation_seed=7)
    study.add_row("close", 0.1, dev_bleu=12, translation_seed=4)
    study.add_row("far", 0.35, dev_bleu=11)
    assert describe_finding(load_group(study)).endswith(" It does not clearly beat close 1:1.")
    for index in range(4):
        study.add_row(f"m{index}", 0.1, dev_bleu=11, translation_seed=4)
    assert describe_finding(load_group(study)).endswith("close 1:1 or m0 1:1 or m1 1:1 or 2 more.")


def test_describe_finding_never_ties_a_real_gain_with_the_baseline(study):
    study.add_row("baseline", 0.4, dev_bleu=10)
    study.add_row("best", 0.1, dev_bleu=11)
    group = load_group(study)
    # The same pair can get a larger Holm correction in the family of tests against the best.
    comparison = group.best_comparisons[group.baseline]
    group.best_comparisons[group.baseline] = replace(comparison, verdict="no clear difference")
    assert describe_finding(group).endswith("seed noise is unmeasured).")


@pytest.mark.parametrize("is_baseline_capped", [False, True])
def test_capped_training_is_marked_in_every_table_and_has_no_verdict(study, is_baseline_capped):
    study.add_row("baseline", 0.5, truncated=is_baseline_capped)
    study.add_row("synthetic-source", 0.1, dev_bleu=20, truncated=not is_baseline_capped)
    row = study.run_table_job()[1]
    assert (row["verdict"], row["arm_verdict"], row["p_value"]) == ("capped", "capped", "")
    summary = study.read_text("summary.md")
    assert "no verdict" in summary
    assert "max_updates ended the training of 1 of 2 systems" in summary
    assert "real gain" not in summary
    for name in ("ratios", "gains", "checkpoints", "samples"):
        lines = study.read_text(f"tables/de-en.news.{name}.md").splitlines()
        cells = "".join(line for line in lines if line.startswith("|"))
        assert "‡" in cells
        assert "†" not in cells
    capped_cells = [row["BLEU capped"] for row in study.read_table("de-en.news.gains")]
    assert capped_cells == (["model", "ancestor"] if is_baseline_capped else ["", "model"])


def test_summary_mentions_a_capped_generator(study):
    study.add_row("baseline", 0.5)
    generator = study.add_model("en-de/baseline", [{"pairs": 1000}], truncated=True, dev_bleu=3.25)
    study.add_row("synthetic-source", 0.1, dev_bleu=20, generator=generator)
    row = study.run_table_job()[1]
    assert (row["capped"], row["generator_dev_bleu"]) == ("ancestor", "3.25")
    summary = study.read_text("summary.md")
    assert "max_updates cut an earlier stage or a generator short" in summary
    assert "§ (" in summary


@pytest.mark.parametrize(("ratio", "expected"), [("1:0.5", "1:0.055"), ("all", "1:0.55")])
def test_summary_gives_the_real_ratio_only_far_from_the_nominal_one(study, ratio, expected):
    study.add_row("baseline")
    study.add_row("filtered", row={"ratio": ratio}, kept_fraction=0.11, dev_bleu=20)
    study.add_row("complete", row={"ratio": ratio}, kept_fraction=0.95)
    study.run_table_job()
    summary = study.read_text("summary.md")
    assert f"filtered {ratio}, whose real ratio is {expected}." in summary
    assert summary.count(") at 1:") == summary.count(f") at {expected} ") == 1


def test_list_notices_names_only_outside_generators(study):
    study.add_row("baseline")
    study.add_row("synthetic-source")
    copies = study.add_synthetic_set("copies", None, 10, 10, is_copy=True)
    copy_model = study.add_model("copy", [{"pairs": 1000}, copies])
    study.add_row("iterative", generator=copy_model)
    assert list_notices([load_group(study)], False) == []
    study.add_row("by-llm", generator=study.add_pretrained_model("llm"))
    provided_model = study.add_model("x", [study.add_synthetic_set("nllb", None, 10, 10)])
    study.add_row("second-round", generator=provided_model)
    (notice,) = list_notices([load_group(study)], False)
    assert "may have seen the test set" in notice
    assert notice.endswith(": llm, nllb.")


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        (" .", TOKENISED_NOTICE),
        (unicodedata.normalize("NFD", " é"), "60 composed to Unicode NFC; reference.txt"),
    ],
)
def test_summary_says_how_references_were_scored(study, suffix, expected):
    study.add_row("baseline")
    study.run_table_job()
    assert expected not in study.read_text("summary.md")
    study = StudyResults([line + suffix for line in generate_lines(60, seed=0)])
    study.add_row("baseline")
    study.run_table_job()
    assert expected in study.read_text("summary.md")
