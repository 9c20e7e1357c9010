"""The systems of one direction, test set and variant, which share a baseline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from synthmt.config.metrics import BUILT_IN_METRICS
from synthmt.config.values import Ratio
from synthmt.config.variants import DEFAULT_VARIANT
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.evaluation.significance import Comparison, compare_systems
from synthmt.plan.rows import TableRow
from synthmt.report.lineage import Lineage
from synthmt.report.results import Result, System, group_by, load_systems
from synthmt.storage.layout import Layout

METRIC_LABELS = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "chrf++": "chrF++",
    "ter": "TER",
    "multi_bleu": "multi-bleu",
}
FORM_METRICS = ("bleu_best", "bleu_average")


@dataclass(frozen=True, eq=False)
class ComparisonGroup:
    layout: Layout
    direction: str
    test_set: str
    variant: str
    metric: str
    """The primary metric."""
    systems: list[System]
    seen_line_count: int = 0
    """The lines of the test set that are not scored because they occur in the training text."""

    @cached_property
    def finished_systems(self) -> list[System]:
        """The systems with at least one finished seed."""
        return [system for system in self.systems if system.results]

    @cached_property
    def results(self) -> list[Result]:
        return [result for system in self.systems for result in system.results]

    @cached_property
    def baseline(self) -> System | None:
        """None if no seed of the baseline has finished."""
        return next((system for system in self.finished_systems if system.is_baseline), None)

    @cached_property
    def ranking(self) -> list[System]:
        """The finished final models by dev BLEU, best first; ties keep the study's order."""
        candidates = [s for s in self.finished_systems if s.manifests and s.row.stage == "final"]
        return sorted(candidates, key=lambda system: -(system.dev_bleu or 0))

    @property
    def best_system(self) -> System | None:
        return self.ranking[0] if self.ranking else None

    @property
    def best_model_directory(self) -> Path | None:
        """The best system's seed with the highest dev BLEU."""
        if not self.best_system:
            return None
        results = self.best_system.results
        return max(results, key=lambda r: r.manifest.dev_bleu if r.manifest else 0).row.model

    @cached_property
    def baseline_comparisons(self) -> dict[System, Comparison]:
        return self._compare_with(self.baseline)

    @cached_property
    def best_comparisons(self) -> dict[System, Comparison]:
        return self._compare_with(self.best_system)

    @property
    def label(self) -> str:
        """The direction, followed by the variant unless that is the default."""
        if self.variant == DEFAULT_VARIANT:
            return self.direction
        return f"{self.direction}, variant {self.variant}"

    @property
    def test_set_label(self) -> str:
        if not self.seen_line_count:
            return self.test_set
        noun = "line" if self.seen_line_count == 1 else "lines"
        return f"{self.test_set}, less its {self.seen_line_count:,} {noun} seen in training"

    @property
    def title(self) -> str:
        variant = "" if self.variant == DEFAULT_VARIANT else f", variant {self.variant}"
        return f"{self.direction} on {self.test_set_label}{variant}"

    @property
    def variant_directory(self) -> Path:
        """The directory of the group's files, relative to tables/ or figures/."""
        return Path() if self.variant == DEFAULT_VARIANT else Path(self.variant)

    @cached_property
    def series(self) -> dict[str, dict[str, System]]:
        """The final systems with synthetic data, by series name and then by ratio."""
        series: dict[str, dict[str, System]] = {}
        for system in self.systems:
            if system.row.stage == "final" and not (system.is_baseline or system.is_external):
                name = system.series_name
                if system.row.ratio in series.get(name, {}):  # Another chain ends at this ratio.
                    name += f" after {system.row.chain or '1:0'}"
                series.setdefault(name, {})[system.row.ratio] = system
        return series

    @cached_property
    def ratios(self) -> list[str]:
        ratios = {ratio for systems in self.series.values() for ratio in systems}
        return sorted(ratios, key=Ratio.parse)

    def is_lower_better(self, metric: str) -> bool:
        """Return whether `metric` measures error."""
        return any(metric in result.record.lower_is_better for result in self.results)

    def find_top_score(self, metric: str, systems: Iterable[System]) -> float | None:
        """Return the best mean of `metric` among `systems`; None if fewer than two have one."""
        means = [mean for system in systems if (mean := system.compute_mean(metric)) is not None]
        if len(means) < 2:
            return None
        return min(means) if self.is_lower_better(metric) else max(means)

    def _compare_with(self, reference: System | None) -> dict[System, Comparison]:
        if not reference:
            return {}
        systems = [system for system in self.finished_systems if system is not reference]
        comparisons = compare_systems(
            [system.scores for system in systems],
            reference.scores,
            self.is_lower_better(self.metric),
        )
        return {system: comparisons[system.scores] for system in systems}


def load_comparison_groups(
    layout: Layout, rows: Sequence[TableRow], metric: str, lineage: Lineage | None = None
) -> list[ComparisonGroup]:
    """Return the groups of `rows`, with `metric` as the primary metric."""
    systems = load_systems(rows, metric, lineage or Lineage())
    # Until a row has finished, the corpora may be missing or outdated.
    has_results = any(system.results for system in systems)
    seen_line_counts = CorpusMetadata.load(layout).seen if has_results else {}
    groups = group_by(systems, lambda s: (s.row.direction, s.row.test_set, s.row.variant))
    return [
        ComparisonGroup(
            layout, direction, test_set, variant, metric, members, seen_line_counts.get(test_set, 0)
        )
        for (direction, test_set, variant), members in groups.items()
    ]


def group_variants(groups: Iterable[ComparisonGroup]) -> list[list[ComparisonGroup]]:
    """Return the groups of each direction and test set with several variants, `default` first."""
    by_test_set = group_by(groups, lambda group: (group.direction, group.test_set))
    return [
        sorted(variants, key=lambda group: group.variant != DEFAULT_VARIANT)
        for variants in by_test_set.values()
        if len(variants) > 1
    ]


def get_metric_label(metric: str) -> str:
    """Return the name of `metric` as tables and figures print it."""
    return METRIC_LABELS.get(metric, metric)


def get_metric_decimals(metric: str) -> int:
    """Return the decimals to print for `metric`: external metrics often range from 0 to 1."""
    return 1 if metric in (*BUILT_IN_METRICS, *FORM_METRICS, "multi_bleu") else 3
