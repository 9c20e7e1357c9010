"""Finding the best finished model of a study, for `synthmt export --direction`."""

from pathlib import Path

from synthmt.cli.studies import find_studies
from synthmt.errors import SynthmtError, suggest_choice
from synthmt.report.comparison_group import load_comparison_groups
from synthmt.report.overview import RunOverview
from synthmt.storage.layout import RESULTS
from synthmt.storage.staleness import StalenessChecker


def find_best_model(study: Path, direction: str, variant: str | None) -> Path:
    """Return the directory of the best seed of the system with the highest mean dev BLEU.

    Args:
        study: The study's name, file or results directory.
        direction: The direction of the systems to compare.
        variant: The variant of the systems to compare; None for all variants.
    """
    is_results_directory = study.absolute().parent.resolve() == RESULTS.resolve()
    [layout] = find_studies(study.name if is_results_directory else str(study))
    rows = RunOverview.load(layout.overview).list_rows_with_states(StalenessChecker(layout))
    for field, value in (("direction", direction), ("variant", variant)):
        choices = dict.fromkeys(getattr(row, field) for row in rows)
        if value is not None and value not in choices:
            raise SynthmtError(
                f"--{field}: study {layout.name} has no `{value}`: {suggest_choice(value, choices)}"
            )
        rows = [row for row in rows if value in (None, getattr(row, field))]
    dev_bleu_by_directory = {
        group.best_model_directory: group.best_system.dev_bleu or 0
        for group in load_comparison_groups(layout, rows, "bleu")
        if group.best_system and group.best_model_directory
    }
    if not dev_bleu_by_directory:
        raise SynthmtError(
            f"study {layout.name} has no {direction} model that is scored and up to date: run it"
        )
    return max(dev_bleu_by_directory, key=dev_bleu_by_directory.__getitem__)
