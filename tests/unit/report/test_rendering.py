import pytest

from synthmt.evaluation.significance import Comparison
from synthmt.report.cells import create_marked_gain_cell, create_test_cells
from synthmt.report.data_tables import measure_diversity
from synthmt.report.latex import render_latex
from synthmt.report.markdown import escape_markdown, render_markdown
from synthmt.report.rounding import round_comparison
from synthmt.report.table import Cell, Table, render_tsv


def test_rounding_keeps_a_borderline_result_significant():
    comparison = Comparison(0.04, "better", 0.0499999, (0.00002, 0.07998))
    texts = [cell.text for cell in create_test_cells(comparison, "bleu")]
    assert texts == ["+0.04000", "+0.00002 to +0.07998", "0.049", "better"]
    assert create_marked_gain_cell(comparison, "bleu").text == "+0.04000†"
    rounded = round_comparison(comparison)
    assert (rounded["gain_low"], rounded["p_value"]) == (0.00002, 0.04999)


def test_rounding_keeps_zero_inside_a_borderline_interval():
    comparison = Comparison(0.6, "no clear difference", 0.0501, (-0.02, 1.22))
    texts = [cell.text for cell in create_test_cells(comparison, "bleu")]
    assert texts[:3] == ["+0.60", "-0.02 to +1.22", "0.050"]


def test_escape_markdown_escapes_markup_only():
    assert escape_markdown("a_b |<i>*_x_ p < 0.05") == r"a_b \|\<i\>\*\_x\_ p < 0.05"


def test_render_markdown_does_not_reformat_numbers():
    lines = render_markdown(Table("T", ["Name", "Gain"], [["007", "+1.50"]])).splitlines()
    assert [cell.strip() for cell in lines[-1].split("|")[1:-1]] == ["007", "+1.50"]


@pytest.mark.parametrize("name", ["=1+1", "+SUM(A1)", "-2+3", "@x"])
def test_render_tsv_escapes_formulas_but_not_negative_numbers(name):
    table = Table("T", ["Name", "Gain"], [[name, Cell("-1.5†", {"": -1.5, "verdict": "worse"})]])
    assert render_tsv(table) == f"Name\tGain\tGain verdict\n'{name}\t-1.5\tworse\n"


def test_scores_tsv_escapes_a_formula_in_a_name(study):
    study.add_row("baseline")
    study.add_row("synthetic-source", row={"recipe": "=1+1"})
    assert study.run_table_job()[1]["recipe"] == "'=1+1"


def test_render_latex_has_a_label_minus_signs_bold_and_paper_names():
    name = Cell("synthetic-source", paper_text="Back-translation 1-2")
    table = Table("T", ["System", "BLEU", "Gain"], [[name, Cell("9.5", is_best=True), "-1.5"]])
    source = render_latex(table, "de-en.50%")
    assert r"Back-translation 1-2 & \textbf{\boldmath 9.5} & $-$1.5 \\" in source
    assert r"\label{tab:de-en.50+25+}" in source
    assert r"\begin{table}" in source


def test_measure_diversity_compares_equally_many_words():
    assert measure_diversity(["a a b a"], ["a b", "c d e f"], "en") == (50, 100)
    assert measure_diversity([], ["a b"], "en") is None
