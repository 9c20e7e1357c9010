"""The `unused` and `prune` jobs. Models and shards are removed only after `unused` listed them."""

from pathlib import Path

from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import PruneSpec
from synthmt.storage.files import read_lines, write_lines
from synthmt.storage.manifests import MANIFEST, TrainedModelManifest
from synthmt.storage.pruning import UnusedResults


def run_job(spec: PruneSpec, context: JobContext) -> None:
    """List the results that `spec.required_jobs` do not need, and remove them if `spec.remove`."""
    unused = UnusedResults.find(spec.layout, set(spec.required_jobs))
    costly_entries = list(map(str, unused.list_costly_entries()))
    listing_path = spec.layout.specs / "unused.txt"
    listed_entries = set(read_lines(listing_path)) if listing_path.exists() else set()
    should_remove = spec.remove and listed_entries.issuperset(costly_entries)

    label = "removed" if should_remove else "unused"
    for job_name in unused.files_by_job:
        print(f"{label}: {spec.layout.root / job_name}")
    for entry in unused.list_costly_entries():
        if entry.parent.name == "models":
            print(f"{label}: {entry} ({_describe_model_entry(entry)})")
    size = f"{unused.count_bytes() / 1e6:,.1f} MB, with {len(unused.entries)} store entries"

    if should_remove:
        for entry in unused.remove():
            print(f"kept, since a job is working on it: {entry}")
        listing_path.unlink(missing_ok=True)
        print(f"Freed {size}.")
    elif spec.remove:
        print(
            "Nothing was removed: these include trained models or translations, which another "
            f"study file with `name: {spec.study}` may need. To confirm, run `snakemake unused`, "
            "check its list, and then run `snakemake prune`."
        )
    else:
        write_lines(listing_path, costly_entries)
        print(f"`snakemake prune` would free {size}.")


def _describe_model_entry(entry: Path) -> str:
    manifest = TrainedModelManifest.load_if_valid(entry / MANIFEST)
    if manifest is None:
        return "an unfinished or damaged training"
    return (
        f"a finished {manifest.direction} model: seed {manifest.seed}, {manifest.updates:,} "
        f"updates, dev BLEU {manifest.dev_bleu:.1f}"
    )
