"""The tables about how the models were produced: lineage, settings, compute and versions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from synthmt.report.cells import CAPPED_MARK, create_number_cell
from synthmt.report.comparison_group import FORM_METRICS, ComparisonGroup, get_metric_label
from synthmt.report.lineage import Lineage, describe_origin, shorten_path
from synthmt.report.results import group_by
from synthmt.report.table import Cell, Table
from synthmt.storage.manifests import TrainedModelManifest

Models = Mapping[Path, TrainedModelManifest]


def build_provenance_tables(
    groups: Sequence[ComparisonGroup], lineage: Lineage, models: Models
) -> list[Table]:
    """Return the provenance tables of `models`, a mapping from directory to manifest."""
    return [
        _build_lineage_table(models),
        _build_settings_table(models),
        _build_compute_table(lineage, models),
        _build_signature_table(groups, models),
    ]


def _build_lineage_table(models: Models) -> Table:
    rows = [[shorten_path(path), "\n".join(describe_origin(models[path]))] for path in models]
    return Table(
        "Which model made which data", ["Model", "Made from"], rows, {0, 1}, has_prose=True
    )


def _build_settings_table(models: Models) -> Table:
    """Return the settings that all `models` share, and then those in which they differ."""
    settings = {directory: _list_settings(manifest) for directory, manifest in models.items()}
    rows = []
    if settings:
        first, *others = settings.values()
        shared = [setting for setting in first if all(setting in other for other in others)]
        rows.append(["all", ", ".join(shared)])
        by_difference = group_by(
            settings, lambda path: ", ".join(s for s in settings[path] if s not in shared)
        )
        for difference, directories in by_difference.items():
            if difference:
                rows.append(["\n".join(map(shorten_path, directories)), difference])
    return Table("Settings", ["Models", "Settings"], rows, {0, 1}, has_prose=True)


def _list_settings(manifest: TrainedModelManifest) -> list[str]:
    sections = {
        "model": manifest.architecture,
        "training": manifest.training,
        "subwords": manifest.subwords,
        "segmenters": manifest.segmenters,
        "decoding": {"beam": manifest.beam, "precision": manifest.precision},
        "cleaning": {"lowercase": manifest.lowercase},
    }
    return [
        f"trainer={manifest.trainer}",
        *(
            f"{section}.{key}={str(value).lower() if isinstance(value, bool) else value}"
            for section, values in sections.items()
            for key, value in values.items()
            if value is not None
        ),
    ]


def _build_compute_table(lineage: Lineage, models: Models) -> Table:
    rows: list[list[Cell | str]] = []
    all_job_seconds: dict[str, float] = {}
    for directory, manifest in models.items():
        job_seconds = _collect_job_seconds(lineage, directory)
        all_job_seconds |= job_seconds
        rows.append(
            [
                shorten_path(directory),
                f"{manifest.trainer}, {manifest.device}",
                f"{manifest.dev_bleu:.1f}{CAPPED_MARK if manifest.truncated else ''}",
                create_number_cell(manifest.updates),
                _format_duration(manifest.seconds),
                _format_duration(sum(job_seconds.values())),
            ]
        )
    total = _format_duration(sum(all_job_seconds.values()))
    return Table(
        "Compute",
        ["Model", "Trained with", "Dev BLEU", "Updates", "Own", "With all it needs"],
        rows,
        {0, 1},
        f"Times are h:mm:ss. Arms share work, so all jobs took {total}. {CAPPED_MARK} marks a "
        "training that a cap ended while it was still improving.",
    )


def _collect_job_seconds(lineage: Lineage, directory: Path) -> dict[str, float]:
    """Return the duration of every training and shard that the model in `directory` needs."""
    job_seconds = {}
    for model_directory in (*lineage.list_ancestors(directory), directory):
        if manifest := lineage.load_trained_model(model_directory):
            job_seconds[str(model_directory)] = manifest.seconds
        for set_directory in lineage.list_synthetic_sets(model_directory):
            shards = lineage.load_synthetic_set(set_directory).shards
            job_seconds |= {path: timing.seconds for path, timing in shards.items()}
    return job_seconds


def _format_duration(seconds: float) -> str:
    minutes, remainder = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{remainder:02}"


def _build_signature_table(groups: Sequence[ComparisonGroup], models: Models) -> Table:
    signatures = {
        (f"{get_metric_label(metric)}, {group.direction} on {group.test_set}", signature)
        for group in groups
        for result in group.results
        for metric, signature in result.record.signatures.items()
        if metric not in FORM_METRICS
    }
    versions = {item for manifest in models.values() for item in manifest.versions.items()}
    rows = [*sorted(signatures), *sorted(versions)]
    return Table("Signatures and versions", ["Of", "Value"], rows, {0, 1}, has_prose=True)
