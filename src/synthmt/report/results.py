"""A study's results in memory: scored models, and systems, which group them across seeds."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import TypeVar

import numpy as np

from synthmt.config.values import Ratio
from synthmt.errors import SynthmtError
from synthmt.evaluation.significance import RunScores, SystemScores
from synthmt.plan.rows import TableRow
from synthmt.report.lineage import Lineage, is_copied
from synthmt.storage.manifests import SyntheticSetManifest, TrainedModelManifest
from synthmt.storage.scores import SCORES_FILE, ScoreRecord

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

RATIO_TOLERANCE = 0.2
"""The relative deviation from the nominal ratio beyond which a summary gives the real ratio."""
PAPER_METHOD_NAMES = {
    "synthetic-source": "Back-translation",
    "synthetic-target": "Forward translation",
    "iterative": "Iterative back-translation",
    "both-sides": "Both sides",
    "copy": "Copied text",
}


def group_by(items: Iterable[Item], get_key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Return `items` by the value of `get_key`, in order of first appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(get_key(item), []).append(item)
    return groups


@dataclass(frozen=True, eq=False)
class Result:
    """One finished row: a model, or an external system, on one test set."""

    row: TableRow
    record: ScoreRecord
    run_scores: RunScores
    """The statistics of the primary metric."""
    lineage: Lineage

    @cached_property
    def manifest(self) -> TrainedModelManifest | None:
        """None for an external system."""
        return self.lineage.load_trained_model(self.row.model)

    @property
    def is_capped(self) -> bool:
        """Whether a cap ended the model's own training while dev BLEU was still improving."""
        return bool(self.manifest and self.manifest.truncated)

    @cached_property
    def has_capped_ancestor(self) -> bool:
        """Whether that happened to an earlier stage or a generator."""
        ancestors = self.lineage.list_ancestors(self.row.model)
        manifests = map(self.lineage.load_trained_model, ancestors)
        return any(manifest and manifest.truncated for manifest in manifests)

    @property
    def best_update(self) -> int | None:
        """The update of the best checkpoint, counted from the start of the first stage."""
        if not self.manifest:
            return None
        return self.manifest.earlier_updates + self.manifest.best_update

    @cached_property
    def synthetic_sets(self) -> list[SyntheticSetManifest]:
        """The synthetic sets of all stages, earliest first."""
        directories = self.lineage.list_synthetic_sets(self.row.model)
        return list(map(self.lineage.load_synthetic_set, directories))

    @property
    def generator_dev_bleu(self) -> float | None:
        """The dev BLEU of the last generator of the model's synthetic data."""
        scores = map(self.lineage.get_generator_dev_bleu, reversed(self.synthetic_sets))
        return next((score for score in scores if score is not None), None)

    @property
    def authentic_pair_count(self) -> int | None:
        """The size of the authentic corpus; None if neither the model nor an ancestor used it."""
        for directory in (self.row.model, *self.lineage.list_ancestors(self.row.model)):
            manifest = self.lineage.load_trained_model(directory)
            for corpus in manifest.data if manifest else ():
                if not corpus.synthetic:
                    return corpus.pair_count + corpus.too_long_count
        return None

    @cached_property
    def real_ratio(self) -> float | None:
        """The synthetic pairs that all stages trained on, divided by the authentic pairs."""
        if not self.authentic_pair_count:
            return None
        pair_counts = {
            corpus.synthetic: corpus.pair_count
            for stage in self.lineage.list_stages(self.row.model)
            for corpus in stage.data
            if corpus.synthetic
        }
        return sum(pair_counts.values()) / self.authentic_pair_count

    def list_external_sources(self) -> list[str]:
        """Return the names of the models and pairs from outside the study that the row uses."""
        if not self.manifest:
            return [self.row.recipe]
        names = []
        for directory in (*self.lineage.list_ancestors(self.row.model), self.row.model):
            if directory and not self.lineage.load_trained_model(directory):
                names.append(directory.name)
            for set_directory in self.lineage.list_synthetic_sets(directory):
                manifest = self.lineage.load_synthetic_set(set_directory)
                if not manifest.generator and not is_copied(manifest):
                    names.append(manifest.part.removeprefix("synthetic/"))
        return names


@dataclass(frozen=True, eq=False)
class System:
    """One arm on one test set, across its seeds."""

    row: TableRow
    """The row of the first seed, which gives the arm's name."""
    results: tuple[Result, ...]
    unfinished_rows: tuple[TableRow, ...] = ()

    @property
    def is_baseline(self) -> bool:
        return self.row.method == "baseline"

    @property
    def is_external(self) -> bool:
        return self.row.method == "external"

    @property
    def is_capped(self) -> bool:
        return any(result.is_capped for result in self.results)

    @property
    def has_capped_ancestor(self) -> bool:
        return any(result.has_capped_ancestor for result in self.results)

    @property
    def unfinished_state(self) -> str:
        """`failed` if any seed failed, otherwise `waiting`."""
        return "failed" if any(row.state == "failed" for row in self.unfinished_rows) else "waiting"

    @property
    def manifests(self) -> list[TrainedModelManifest]:
        return [result.manifest for result in self.results if result.manifest]

    @cached_property
    def scores(self) -> SystemScores:
        runs = tuple(result.run_scores for result in self.results)
        return SystemScores(runs, self.is_capped, has_seed_noise=not self.is_external)

    @property
    def dev_bleu(self) -> float | None:
        return average_known(manifest.dev_bleu for manifest in self.manifests)

    @property
    def generator_dev_bleu(self) -> float | None:
        return average_known(result.generator_dev_bleu for result in self.results)

    @property
    def real_ratio(self) -> float | None:
        return average_known(result.real_ratio for result in self.results)

    @property
    def has_unexpected_ratio(self) -> bool:
        """Whether the real ratio deviates from the nominal one by more than RATIO_TOLERANCE."""
        if self.is_baseline or not self.results or self.real_ratio is None:
            return False
        result = self.results[0]
        if not result.synthetic_sets or not result.authentic_pair_count:
            return False
        ratio = Ratio.parse(self.row.ratio)
        nominal = float(ratio.factor)
        if ratio.is_all:
            nominal = result.synthetic_sets[-1].line_range[1] / result.authentic_pair_count
        return abs(self.real_ratio - nominal) > RATIO_TOLERANCE * nominal

    @property
    def series_name(self) -> str:
        """The name without the ratio, in the study file's terms."""
        details = self._list_details()
        return f"{self.row.method} ({', '.join(details)})" if details else self.row.method

    @property
    def paper_series_name(self) -> str:
        """The name without the ratio, in the literature's terms."""
        method = PAPER_METHOD_NAMES.get(self.row.method, self.row.method.capitalize())
        return ", ".join([method, *self._list_details()])

    @property
    def ratio_suffix(self) -> str:
        if self.is_baseline or self.is_external:
            return ""
        return " " + " → ".join([*self.row.chain.split(), self.row.ratio])

    @property
    def name(self) -> str:
        return self.series_name + self.ratio_suffix

    def compute_mean(self, metric: str) -> float | None:
        """Return the mean of `metric` over the finished seeds; None if none has that score."""
        return average_known(result.record.scores.get(metric) for result in self.results)

    def compute_standard_deviation(self, metric: str) -> float | None:
        """Return the standard deviation of `metric` over seeds; None for fewer than two."""
        records = [result.record for result in self.results]
        values = [record.scores[metric] for record in records if metric in record.scores]
        return stdev(values) if len(values) > 1 else None

    def _list_details(self) -> list[str]:
        row = self.row
        if self.is_external:
            return [row.recipe]
        round_number = row.round - len(row.chain.split())
        details = [
            row.recipe if row.recipe not in ("mix", "none") else "",
            f"backward {row.backward}" if row.backward else "",
            f"round {round_number}" if round_number > 1 else "",
            "first stage" if row.stage == "first" else "",
        ]
        return [detail for detail in details if detail]


def load_systems(rows: Iterable[TableRow], metric: str, lineage: Lineage) -> list[System]:
    """Return the systems of `rows`, with the statistics of `metric`.

    No file of an unfinished row is read. Rows of one arm that share their scores count once.
    """

    @cache
    def load_scores(directory: Path) -> tuple[ScoreRecord, RunScores]:
        record = ScoreRecord.load(directory / SCORES_FILE)
        if not (statistics := record.get_statistics(metric)):
            raise SynthmtError(
                f"{directory / SCORES_FILE} has no sentence statistics for `primary_metric: "
                f"{metric}`: run snakemake to score the test set again"
            )
        return record, RunScores(metric, np.loadtxt(statistics, ndmin=2))

    def get_arm_key(row: TableRow) -> str:
        return row.model_dump_json(exclude={"seed", "model", "scores", "state", "error"})

    systems = []
    for arm_rows in group_by(rows, get_arm_key).values():
        distinct_rows = [same[0] for same in group_by(arm_rows, lambda row: row.scores).values()]
        results = tuple(
            Result(row, *load_scores(row.scores), lineage)
            for row in distinct_rows
            if row.state == "finished"
        )
        unfinished_rows = tuple(row for row in distinct_rows if row.state != "finished")
        systems.append(System(arm_rows[0], results, unfinished_rows))
    return systems


def average_known(values: Iterable[float | None]) -> float | None:
    """Return the mean of the `values` that are not None; None if there are none."""
    known_values = [value for value in values if value is not None]
    return fmean(known_values) if known_values else None
