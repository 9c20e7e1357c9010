"""The `translate` job: one shard of the monolingual text, translated by a generator."""

import time
from pathlib import Path

from synthmt.backends.registry import get_backend_spec, load_translator
from synthmt.backends.translator import TranslatorOptions
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import TranslateSpec
from synthmt.storage.files import copy_file, hash_file, hash_json, read_lines
from synthmt.storage.manifests import (
    ShardManifest,
    TrainedModelManifest,
    get_package_versions,
    load_model_manifest,
)
from synthmt.synthesis.shards import write_shard
from synthmt.training.gpu_memory import estimate_decoding_memory_mb

# With fewer lines, importing PyTorch takes longer than its search saves.
MIN_TORCH_LINES = 20_000


def run_job(spec: TranslateSpec, context: JobContext) -> None:
    """Translate the lines of `spec` unless the store has them, and publish the shard."""
    metadata = CorpusMetadata.load(spec.layout)
    start, stop = spec.get_line_range(metadata)
    lines = list(read_lines(spec.text_path, start, stop))
    generator = load_model_manifest(spec.generator)
    backend = get_backend_spec(generator.backend)
    has_torch = isinstance(generator, TrainedModelManifest) and generator.trainer == "torch"
    identity: dict[str, object] = {
        "generator": hash_file(spec.generator / backend.get_weights_file()),
        "text": hash_json(lines),
    }
    if backend.is_external_program:  # Its shards may cost money, and ignore `decoding`.
        identity["lowercase"] = metadata.lowercase
    else:
        identity |= {"search": spec.search.get_identity(), "precision": spec.precision}

    def build_entry(output_directory: Path, _: Path) -> None:
        with context.acquire_device(memory_mb=estimate_decoding_memory_mb(generator)) as device:
            start_time = time.monotonic()
            options = TranslatorOptions(
                search=spec.search,
                device=device,
                precision=spec.precision,
                marian_program=context.compute.marian,
                store=context.store,
                lowercase=metadata.lowercase,
                prefers_torch=has_torch and len(lines) >= MIN_TORCH_LINES,
            )
            translations = load_translator(spec.generator, options).translate(lines)
        write_shard(output_directory / "shard.tsv", zip(lines, translations, strict=True))
        measurements = {
            "device": str(device),
            "seconds": round(time.monotonic() - start_time, 1),
            "versions": get_package_versions(*backend.packages),
        }
        ShardManifest.model_validate(identity | measurements).save(output_directory / "shard.json")

    entry = context.store.get_or_build_entry("shards", identity, build_entry)
    manifest = ShardManifest.load(entry / "shard.json").model_copy(update={"start": start})
    manifest.save(Path(f"{spec.output_path}.json"))
    copy_file(entry / "shard.tsv", Path(f"{spec.output_path}.tsv"))
