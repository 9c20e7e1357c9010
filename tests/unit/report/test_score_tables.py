from statistics import fmean, stdev

import pytest
from support.study_results import StudyResults, generate_lines

from synthmt.errors import SynthmtError
from synthmt.storage.files import read_json, write_json


def test_scores_tsv_describes_the_training_and_its_data(study):
    study.add_row("baseline", dev_bleu=12.5)
    study.add_row("synthetic-source", row={"ratio": "1:3"}, kept_fraction=0.5)
    expected = {
        "variant": "default",
        "updates": "600",
        "epochs": "7.5",
        "stop_reason": "converged",
        "generator_dev_bleu": "12.5",
        "real_ratio": "1.5",
        "final_form": "average",
        "synthetic_pairs": "1500",
    }
    assert study.run_table_job()[1].items() >= expected.items()


def test_scores_tsv_states_the_scope_of_each_p_value(study):
    for seed in (1, 2):
        study.add_row("baseline", 0.4, seed=seed)
    study.add_row("synthetic-source", 0.25)
    *baselines, row = study.run_table_job()
    assert (row["p_value_scope"], row["arm_p_value_scope"]) == (
        "test set, seed 1 only",
        "test set and seeds",
    )
    scores = [float(baseline["bleu"]) for baseline in baselines]
    assert float(row["gain"]) == pytest.approx(float(row["bleu"]) - scores[0], abs=1e-3)
    assert float(row["arm_gain"]) == pytest.approx(float(row["bleu"]) - fmean(scores), abs=1e-3)
    assert row["arm_p_value"] == study.read_table("de-en.news.gains")[1]["p"] != row["p_value"]
    assert f"{fmean(scores):.1f} ± {stdev(scores):.1f}" in study.read_text("summary.md")


def test_gain_table_holds_numbers_and_compares_with_the_best_on_dev(study):
    study.add_row("baseline", 0.4)
    study.add_row("synthetic-source", 0.1, dev_bleu=20)
    scores = [float(row["bleu"]) for row in study.run_table_job()]
    baseline, best = study.read_table("de-en.news.gains")
    assert [float(baseline["BLEU"]), float(best["BLEU"])] == scores
    assert float(baseline["To best"]) == pytest.approx(scores[0] - scores[1], abs=1e-3)
    assert 0 < float(best["95% CI low"]) < float(best["Gain"]) < float(best["95% CI high"])
    (ratio_row,) = study.read_table("de-en.news.ratios")
    assert (float(ratio_row["1:1"]), ratio_row["1:1 verdict"]) == (scores[1], "better")


@pytest.mark.parametrize(("metric", "label", "sign"), [("chrf", "chrF", 1), ("ter", "TER", -1)])
def test_primary_metric_decides_gains_and_verdicts(study, metric, label, sign):
    study = StudyResults(generate_lines(30, seed=0), metrics=["ter"])
    study.add_row("baseline", 0.5)
    study.add_row("synthetic-source", 0.1, dev_bleu=20)
    baseline, row = study.run_table_job(metric)
    difference = float(row[metric]) - float(baseline[metric])
    assert float(row["gain"]) == pytest.approx(sign * difference, abs=1e-3)
    assert (row["verdict"], row["gain_metric"]) == ("better", metric)
    assert f"{float(row[metric]):.1f} {label} on news" in study.read_text("summary.md")
    assert rf"\boldmath {float(row[metric]):.1f}" in study.read_text("tables/de-en.news.ratios.tex")


def test_table_job_opens_scores_without_the_later_fields(study):
    path = study.add_row("baseline").scores / "scores.json"
    released_keys = "format direction model_store translation scores signatures bleu_statistics"
    write_json(path, {key: read_json(path)[key] for key in released_keys.split()})
    assert float(study.run_table_job()[0]["bleu"]) > 0
    with pytest.raises(SynthmtError, match="no sentence statistics for `primary_metric: chrf`"):
        study.run_table_job("chrf")


def test_variants_have_their_own_baselines_and_a_table_that_compares_them(study):
    for variant, count, error_rate in [("default", 1000, 0.2), ("small", 200, 0.6)]:
        options = {"row": {"variant": variant}, "authentic_count": count}
        study.add_row("baseline", error_rate, **options)
        study.add_row("synthetic-source", error_rate / 2, **options)
    scores = study.run_table_job()
    bleu = [float(row["bleu"]) for row in scores]
    assert float(scores[3]["gain"]) == pytest.approx(bleu[3] - bleu[2], abs=1e-3)
    assert scores[3]["real_ratio"] == "1.0"
    assert float(study.read_table("de-en.news.gains")[0]["BLEU"]) == bleu[0]
    assert float(study.read_table("small/de-en.news.gains")[0]["BLEU"]) == bleu[2]
    row = study.read_table("de-en.news.variants")[1]
    assert (row["System"], row["Variant"], row["Authentic pairs"]) == ("baseline", "small", "200")
    assert float(row["To first"]) == pytest.approx(bleu[2] - bleu[0], abs=1e-3)
    assert row["Verdict"] == "worse"


def test_external_system_is_tested_against_the_baseline_but_never_the_best_on_dev(study):
    study.add_row("baseline", 0.5)
    study.add_row("external", 0.1, row={"recipe": "online-a"})
    row = study.run_table_job()[1]
    assert (row["verdict"], row["model"], row["dev_bleu"]) == ("better", "", "")
    assert study.read_table("de-en.news.ratios")[0]["External verdict"] == "better"
    summary = study.read_text("summary.md")
    assert "de-en: the baseline scores" in summary
    assert "The external system online-a scores" in summary


def test_external_system_counts_once_across_seeds(study):
    for seed in (1, 2):
        study.add_row("baseline", 0.5, seed=seed)
    external = study.add_row("external", 0.1, row={"recipe": "online-a"})
    study.rows.append(external.model_copy(update={"seed": 2}))
    assert len(study.run_table_job()) == 3
    assert study.read_table("de-en.news.gains")[1]["BLEU SD"] == ""


def test_unfinished_rows_are_marked_and_left_out_of_scores_tsv(study):
    study.add_row("baseline", 0.5)
    study.add_row("baseline", seed=2, row={"state": "waiting"})
    study.add_row("synthetic-source", 0.1)
    study.add_row("synthetic-target", row={"state": "failed", "error": "loss is NaN |\nat 20"})
    assert [row["method"] for row in study.run_table_job()] == ["baseline", "synthetic-source"]
    states = [row["BLEU state"] for row in study.read_table("de-en.news.gains")]
    assert states == ["1 of 2 seeds", "", "failed"]
    summary = study.read_text("summary.md")
    assert "incomplete: 2 finished, 1 failed, 1 waiting" in summary
    assert r"loss is NaN \| at 20" in summary
    assert "provisional" in summary


def test_unfinished_baseline_leaves_scores_without_gains(study):
    study.add_row("baseline", row={"state": "failed"})
    study.add_row("synthetic-source")
    (row,) = study.run_table_job()
    assert (row["gain"], row["verdict"]) == ("", "")
    assert "the baseline has not finished" in study.read_text("summary.md")
