import json
import re
import shutil
import subprocess
import sys
import tarfile
import unicodedata
from pathlib import Path

import lxml.html
import pytest
from support.project import BASELINE, Project, read_lines, write_lines
from support.study_results import StudyResults, generate_lines, read_tsv

from synthmt.config.metrics import CommandMetric
from synthmt.report.markdown import escape_markdown
from synthmt.storage.manifests import MANIFEST, SyntheticSetManifest, load_model_manifest
from synthmt.storage.scores import ScoreRecord

pytestmark = pytest.mark.xdist_group("report")

MARKUP = r'=1+1 <script>alert("x")</script> | \input{x} 50% & $a_b^c$ #~ *[x](y)*'
RECIPE_NAME = "50%_&$x^"


@pytest.fixture(scope="module")
def trained_study(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report"))
    source_path = project.directory / "test.pt"
    write_lines(source_path, [MARKUP, *read_lines(source_path)[1:]])
    # Line 4 of the test set is a training pair, and an external system translates perfectly.
    for code in ("pt", "zh"):
        lines = read_lines(project.directory / f"test.{code}")
        lines[3] = read_lines(project.directory / f"train.{code}")[0]
        write_lines(project.directory / f"test.{code}", lines)
    shutil.copy(project.directory / "test.zh", project.directory / "online.zh")
    external = {
        "method": "external",
        "direction": "pt-zh",
        "system": "online",
        "translations": {"news": "online.zh"},
    }
    experiment = {
        "method": "synthetic-target",
        "direction": "pt-zh",
        "ratios": [1],
        "recipes": [RECIPE_NAME],
    }
    project.configure(
        corpora={"test": {"news": {"overlap": "score-unseen"}}},
        experiments=[experiment, external],
        recipes={RECIPE_NAME: {"regime": "finetune"}},
    )
    project.run_jobs("table", "report")
    return project


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return StudyResults()


def parse_page(html):
    return lxml.html.document_fromstring(html)


def list_table_rows(page, title):
    rows = page.xpath("//h3[text()=$title]/following-sibling::div[1]//tbody/tr", title=title)
    return [[cell.text_content() for cell in row] for row in rows]


def test_report_is_one_offline_file_in_which_text_stays_text(trained_study):
    page = parse_page((trained_study.results / "report.html").read_text())
    assert MARKUP in [cell.text for cell in page.iter("td")]
    assert not page.xpath("//script | //link | //*[@src]")
    assert len(page.xpath("//svg")) == 2
    assert "fine-tuning starts" in page.text_content()
    figures = trained_study.results.glob("figures/*.pdf")
    assert [path.read_bytes()[:4] for path in figures] == [b"%PDF"] * 2


def test_external_translation_is_cut_to_the_unseen_lines(trained_study):
    row = read_tsv(trained_study.results / "scores.tsv")[-1]
    assert (row["method"], row["recipe"], row["bleu"]) == ("external", "online", "100.0")
    lines = read_lines(trained_study.directory / "online.zh")
    assert read_lines(trained_study.directory / row["translation"]) == lines[:3] + lines[4:]


def test_score_record_opens_the_files_of_the_first_release():
    with tarfile.open(Path(__file__).parents[1] / "data/format-1.tar.xz") as archive:
        members = [member for member in archive if member.name.endswith("scores.json")]
        contents = [json.load(archive.extractfile(member)) for member in members]
    assert contents
    for content in contents:
        record = ScoreRecord.model_validate(content)
        assert record.model_dump(mode="json", include=set(content)) == content


def test_text_stays_text_in_tsv_and_markdown(trained_study):
    tables = trained_study.results / "tables"
    assert read_tsv(tables / "pt-zh.news.samples.tsv")[0]["Text"] == f"'{MARKUP}"
    assert escape_markdown(MARKUP) in (tables / "pt-zh.news.samples.md").read_text()


def test_manifest_records_how_its_model_was_produced(trained_study):
    name = f"pt-zh/synthetic-target/1-1/{RECIPE_NAME}/round-1/seed-1"
    model = load_model_manifest(trained_study.results / "models" / name)
    (corpus,) = model.data
    synthetic = SyntheticSetManifest.load(trained_study.directory / corpus.synthetic / MANIFEST)
    assert model.parent == corpus.generator == synthetic.generator
    assert str(model.parent) == f"results/study/models/{BASELINE}"
    assert (model.parent_sha256, corpus.sha256) == (synthetic.generator_sha256, synthetic.sha256)
    assert (model.format, model.seed) == (1, 1)
    assert re.match(r"v?\d+\.\d+", model.versions[model.trainer])


def test_sacrebleu_command_reproduces_the_scores_from_the_stored_reference(study):
    suffix = unicodedata.normalize("NFD", " ọ̀rẹ́ ni\u200b")
    study = StudyResults([line + suffix for line in generate_lines(40, seed=0)])
    directory = study.add_row("baseline").scores
    (row,) = study.run_table_job()
    command = [sys.executable, "-m", "sacrebleu", directory / "reference.txt"]
    options = ["-i", row["translation"], "-m", "bleu", "chrf", "-b", "-w", "4", "-f", "text"]
    output = subprocess.check_output([*command, *options], text=True)
    assert list(map(float, output.split())) == [float(row["bleu"]), float(row["chrf"])]
    assert read_lines(directory / "reference.txt")[0].endswith(" \u1ecd\u0300r\u1eb9\u0301 ni")


def test_command_metric_is_shown_tested_and_kept_by_sentence(study):
    script = "import sys; [print(line.split().count('x')) for line in open(sys.argv[1])]"
    command = [sys.executable, "-c", script, "{translation}"]
    study = StudyResults(
        metrics=[CommandMetric(name="bleurt", command=command, lower_is_better=True)]
    )
    study.add_row("baseline", 0.5)
    directory = study.add_row("synthetic-source", 0.1).scores
    row = study.run_table_job()[1]
    assert study.read_table("de-en.news.gains")[1]["bleurt"] == row["bleurt"]
    expected = [line.split().count("x") for line in read_lines(directory / "translation.txt")]
    sentence_rows = read_tsv(directory / "sentence_scores.tsv")
    assert [float(sentence["bleurt"]) for sentence in sentence_rows] == expected
    assert study.run_table_job("bleurt")[1]["verdict"] == "better"
    assert "bleurt (lower is better)" in study.run_report_job("bleurt")


def test_table_and_report_jobs_read_no_file_if_nothing_has_finished(study):
    study.add_row("baseline", row={"state": "failed", "error": "clean: <b>no lines</b>"})
    study.add_row("synthetic-source", row={"state": "waiting"})
    study.add_row("baseline", row={"state": "waiting", "variant": "small"})
    shutil.rmtree(study.layout.root)
    assert study.run_table_job() == []
    assert study.read_text("scores.tsv").startswith("direction\tmethod\t")
    assert study.read_table("de-en.news.ratios") == [
        {"Method": "synthetic-source", "Baseline state": "failed", "1:1 state": "waiting"}
    ]
    rows = list_table_rows(parse_page(study.run_report_job()), "Unfinished models")
    assert rows[0] == ["baseline, de-en on news", "1", "failed", "clean: <b>no lines</b>"]


def test_report_shows_the_finished_rows_if_the_baseline_has_failed(study):
    study.add_row("baseline", row={"state": "failed"})
    study.add_row("synthetic-source")
    study.add_row("synthetic-source", row={"ratio": "1:3", "state": "waiting"})
    page = parse_page(study.run_report_job())
    ((_, baseline, score, waiting),) = list_table_rows(
        page, "BLEU by method and ratio, de-en on news"
    )
    assert (baseline, waiting) == ("failed", "waiting")
    assert float(score) > 0
    assert len(page.xpath("//svg")) == 2


def test_report_shows_generators_samples_diversity_settings_and_sizes(study):
    variants = [("default", 1000, 128), ("small-wide", 200, 256), ("small", 200, 128)]
    for variant, count, width in variants:
        options = {"authentic_count": count, "architecture": {"width": width}, "dev_bleu": 7.5}
        study.add_row("baseline", row={"variant": variant}, **options)
        study.add_row("synthetic-source", row={"variant": variant}, **options)
    page = parse_page(study.run_report_job())
    assert list_table_rows(page, "Synthetic data")[0][1:3] == ["beam", "7.5"]
    assert list_table_rows(page, "Sample synthetic pairs")[1][1:] == ["synthetic de", "ja ja ja"]
    assert list_table_rows(page, "Diversity of the synthetic side")[0][-1] == "2%"
    settings = [row[1] for row in list_table_rows(page, "Settings")]
    assert settings[1:] == ["model.width=128", "model.width=256"]
    (figure,) = page.xpath("//figure[@aria-label='Gain by authentic pairs, de-en']")
    assert {"small", "default"} <= set(figure.text_content().split()) - {"small-wide"}
    assert "small-wide" not in figure.text_content()
    assert (study.layout.root / "figures/de-en.news.authentic.pdf").exists()
    assert (study.layout.root / "figures/small/de-en.news.ratios.pdf").exists()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_tables_fit_a_two_column_paper(study, tmp_path):
    study = StudyResults([f"{MARKUP} {'w' * 90}", *generate_lines(20, seed=0)])
    for seed in (1, 2):
        study.add_row("baseline", seed=seed)
        study.add_row("baseline", seed=seed, row={"variant": "a_very_long_variant_name"})
        for recipe in ("mix", "tagged", RECIPE_NAME, "a_long_recipe_name_that_must_wrap_twice"):
            for ratio in ("1:0.5", "1:1", "1:3", "1:6", "all"):
                row = {"recipe": recipe, "ratio": ratio, "backward": "pretrain-joint"}
                study.add_row("self-training", row=row, seed=seed, truncated=ratio == "1:6")
    study.add_row("bootstrap", row={"state": "failed", "error": MARKUP})
    study.run_table_job()
    tables = [path.read_text() for path in study.layout.root.glob("tables/**/*.tex")]
    assert len(tables) == 10
    # The text block of the ACL style, in a font that is wider than its Times.
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[11pt,a4paper,twocolumn]{article}\usepackage{booktabs}"
        r"\setlength\textwidth{16cm}\setlength\textheight{24.7cm}\setlength\columnsep{0.6cm}"
        r"\begin{document}Text." + "\n" + "\\clearpage\n".join(tables) + r"\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="latin-1")
    assert process.returncode == 0, process.stdout[-1500:]
    assert not re.findall("Overfull.*|Float too large.*|.*multiply.defined", process.stdout)
