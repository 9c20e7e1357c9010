"""The paths of a study's files, under `results/<name>/`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

RESULTS = Path("results")
# The directories whose paths describe a node of the plan.
AREAS = ("models", "synthetic", "shards", "scores")


def get_display_name(job_name: str) -> str:
    """Return the name under which users see the job `job_name`: for a model, its path."""
    return job_name.removeprefix("models/")


@dataclass(frozen=True)
class Layout:
    name: str

    @cached_property
    def root(self) -> Path:
        return RESULTS / self.name

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def specs(self) -> Path:
        return self.root / "specs"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def frozen_study(self) -> Path:
        """The study as the latest run loaded it."""
        return self.specs / "study.json"

    @property
    def overview(self) -> Path:
        """The models and table rows of the latest run."""
        return self.specs / "overview.json"

    @property
    def required_lines(self) -> Path:
        """The line ranges that the latest run's synthetic sets take."""
        return self.specs / "lines.json"

    @property
    def hash_cache(self) -> Path:
        return self.specs / "hashes.json"

    @property
    def corpora(self) -> Path:
        return self.root / "corpora"

    @property
    def corpus_metadata(self) -> Path:
        return self.corpora / "facts.json"

    @property
    def corpus_statistics(self) -> Path:
        return self.corpora / "stats.tsv"

    @property
    def fetched(self) -> Path:
        return self.corpora / "fetched"

    @property
    def checked(self) -> Path:
        return self.corpora / "checked"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def outdated(self) -> Path:
        """The directory that receives tables which a run is about to invalidate."""
        return self.root / "outdated"

    def get_job_name(self, output_path: Path | str) -> str:
        """Return the name of the job that writes `output_path`, a corpus or a file of an area."""
        relative_path = str(output_path).removeprefix(f"{self.root}/")
        area = relative_path.partition("/")[0]
        if area in AREAS:
            return relative_path.rpartition("." if area == "shards" else "/")[0]
        return {"corpora/fetched": "fetch", "corpora/checked": "check"}.get(relative_path, "clean")

    def get_spec_path(self, job_name: str) -> Path:
        return self.specs / f"{job_name}.json"

    def get_job_record_path(self, job_name: str) -> Path:
        return self.specs / f"{job_name}.record"

    def get_log_path(self, job_name: str) -> Path:
        return self.logs / f"{job_name}.log"

    def get_corpus_path(self, part: str, language: str) -> Path:
        """Return the cleaned file of `part`, such as train, mono, pools/<name> or test/<name>."""
        return self.corpora / f"{part}.{language}"

    def get_references_path(self, part: str, language: str) -> Path:
        """Return the JSON file with the unmodified references of `part`, dev or test/<name>."""
        return self.corpora / "references" / f"{part}.{language}.json"
