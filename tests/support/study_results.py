"""Hand-built results of a study, for testing the tables and the report without training."""

import csv
import random
from pathlib import Path

from synthmt.config.values import Direction, Ratio
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.evaluation.normal_form import NormalForm
from synthmt.evaluation.scoring import write_scores
from synthmt.jobs import report, table
from synthmt.jobs.specs import ReportSpec, TableSpec
from synthmt.plan.rows import TableRow
from synthmt.storage.files import write_lines
from synthmt.storage.layout import Layout
from synthmt.storage.manifests import (
    MANIFEST,
    ModelManifest,
    SyntheticSetManifest,
    TrainedModelManifest,
)

WORDS = [first + second for first in "bdgklmnprs" for second in ("a", "il", "on", "ek")]


def generate_lines(line_count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(5, 9))) for _ in range(line_count)]


def corrupt_lines(lines, error_rate, seed):
    """Return `lines` with a fraction `error_rate` of their words replaced."""
    rng = random.Random(seed)
    return [
        " ".join(word if rng.random() > error_rate else "x" for word in line.split())
        for line in lines
    ]


def read_tsv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, dialect="excel-tab"))


class StudyResults:
    """Writes results/study/ under the working directory: de-en on the test set `news`."""

    def __init__(self, references=None, metrics=()):
        self.layout = Layout("study")
        self.references = references or generate_lines(60, seed=0)
        self.sources = generate_lines(len(self.references), seed=1)
        self.normal_form = NormalForm("en", False, [self.references])
        self.metrics = metrics
        self.rows, self.models = [], []
        write_lines(self.layout.get_corpus_path("test/news", "de"), self.sources)
        write_lines(self.layout.get_corpus_path("test/news", "en"), self.references)
        for code in ("de", "en"):
            write_lines(self.layout.get_corpus_path("train", code), generate_lines(50, seed=2))
        write_lines(self.layout.corpus_statistics, ["corpus\tlanguage\tread", "train\tde\t1000"])
        CorpusMetadata(authentic=1000, monolingual={}, tokenised={}, lowercase=False, seen={}).save(
            self.layout.corpus_metadata
        )

    def add_model(self, name, data, **fields):
        """Write the manifest of a trained model, and return its directory."""
        directory = self.layout.models / name
        corpus_defaults = {"sha256": {}, "tag": None, "repeat": 1, "too_long": 0}
        defaults = {
            "direction": "de-en",
            "seed": 1,
            "trainer": "torch",
            "data": [corpus_defaults | corpus for corpus in data],
            "subwords_from": [],
            "parent_sha256": None,
            "dev_sha256": [],
            "architecture": {"width": 128},
            "training": {"max_updates": 900},
            "subwords": {},
            "segmenters": {},
            "lowercase": False,
            "beam": 4,
            "precision": "auto",
            "updates": 600,
            "epochs": 7.5,
            "stop_reason": "max_updates" if fields.get("truncated") else "converged",
            "curve": [(200, 4.0), (400, 9.0), (600, 8.5)],
            "best_step": 400,
            "averaged_steps": [400, 600],
            "final": "average",
            "dev_bleu": 10.0,
            "dev_bleu_best": 9.0,
            "dev_bleu_average": 10.0,
            "seconds": 60,
            "vocabulary_sizes": (300, 300),
            "device": "1 CPU thread",
            "versions": {"synthmt": "0.1.0"},
        }
        TrainedModelManifest(**defaults | fields).save(directory / MANIFEST)
        self.models.append(directory)
        return directory

    def add_pretrained_model(self, name):
        directory = self.layout.models / "pretrained" / name
        ModelManifest(direction="en-de", backend="command").save(directory / MANIFEST)
        return directory

    def add_synthetic_set(self, name, generator, line_count, pair_count, is_copy=False):
        """Write a synthetic set, and return its entry for the `data` of a model."""
        directory = self.layout.root / "synthetic" / name
        originals = generate_lines(50, seed=3)
        write_lines(directory / "pairs.en", originals)
        write_lines(directory / "pairs.de", originals if is_copy else ["ja ja ja"] * 50)
        SyntheticSetManifest(
            direction="en-de",
            language="en",
            part="mono" if generator or is_copy else f"synthetic/{name}",
            ratio="1:1",
            lines=(0, line_count),
            generator=generator,
            generator_sha256=None,
            search="beam",
            filters={},
            seed=1,
            pairs=pair_count,
            dropped={"empty": line_count - pair_count},
            sha256={"en": "a", "de": "a" if is_copy else "b"},
            shards={f"{name}.tsv": {"seconds": 5, "device": "cpu"}},
            seconds=5,
            device="cpu",
            versions={},
        ).save(directory / MANIFEST)
        return {"pairs": pair_count, "synthetic": directory, "generator": generator}

    def add_row(
        self,
        method,
        error_rate=0.3,
        *,
        row=None,
        seed=1,
        authentic_count=1000,
        kept_fraction=1.0,
        generator=None,
        translation_seed=None,
        **manifest_fields,
    ):
        """Add a row whose translation has `error_rate`; `row` overrides its TableRow fields."""
        has_synthetic_data = method not in ("baseline", "external")
        fields = {
            "direction": "de-en",
            "method": method,
            "ratio": "1:1" if has_synthetic_data else "1:0",
            "recipe": "mix" if has_synthetic_data else "none",
            "backward": "",
            "chain": "",
            "round": int(has_synthetic_data),
            "stage": "final",
            "seed": seed,
            "test_set": "news",
        } | (row or {})
        name = f"de-en/{method}/{len(self.rows)}/seed-{seed}"
        model = self.layout.models / name
        table_row = TableRow(**fields, model=model, scores=self.layout.root / "scores" / name)
        if method == "external":
            model, table_row = None, table_row.model_copy(update={"model": None})
        self.rows.append(table_row)
        if table_row.state != "finished":
            return table_row
        if model:
            data = [{"pairs": authentic_count}]
            if has_synthetic_data:
                line_count = Ratio.parse(table_row.ratio).count_lines(authentic_count, 5000)
                generator = generator or next(iter(self.models), None)
                pair_count = round(line_count * kept_fraction)
                data.append(self.add_synthetic_set(name, generator, line_count, pair_count))
            self.add_model(name, data, seed=seed, **manifest_fields)
        lines = corrupt_lines(self.references, error_rate, translation_seed or len(self.rows))
        translations = dict.fromkeys(("final", "best", "average") if model else ("final",), lines)
        write_scores(
            table_row.scores,
            Direction("de", "en"),
            self.sources,
            translations,
            self.normal_form,
            self.metrics,
            None,
        )
        return table_row

    def create_table_spec(self, primary_metric="bleu"):
        return TableSpec(
            kind="table",
            study="study",
            name="table",
            rows=self.rows,
            primary_metric=primary_metric,
            generated=False,
        )

    def run_table_job(self, primary_metric="bleu"):
        """Run the table job, and return the rows of scores.tsv."""
        table.run_job(self.create_table_spec(primary_metric), None)
        return read_tsv(self.layout.root / "scores.tsv")

    def run_report_job(self, primary_metric="bleu"):
        """Run the report job, and return the page."""
        table_spec = self.create_table_spec(primary_metric)
        spec = ReportSpec(
            kind="report", study="study", name="report", table=table_spec, models=self.models
        )
        report.run_job(spec, None)
        return self.read_text("report.html")

    def read_text(self, name):
        return (self.layout.root / name).read_text(encoding="utf-8")

    def read_table(self, name):
        return read_tsv(self.layout.root / "tables" / f"{name}.tsv")
