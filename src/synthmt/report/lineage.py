"""The ancestry of a model: its training stages, synthetic sets and generators."""

from functools import cache
from pathlib import Path

from synthmt.storage.manifests import (
    MANIFEST,
    SyntheticSetManifest,
    TrainedModelManifest,
    load_model_manifest,
)


class Lineage:
    """Queries over the manifests of a study, each of which is read once."""

    def __init__(self) -> None:
        self.load_model = cache(load_model_manifest)
        self.load_synthetic_set = cache(_load_synthetic_set)
        self._ancestors: dict[Path, list[Path]] = {}

    def load_trained_model(self, directory: Path | None) -> TrainedModelManifest | None:
        """Return the manifest in `directory`; None for a pretrained model or no directory."""
        manifest = self.load_model(directory) if directory else None
        return manifest if isinstance(manifest, TrainedModelManifest) else None

    def get_generator_dev_bleu(self, synthetic_set: SyntheticSetManifest) -> float | None:
        """Return the dev BLEU of the generator of `synthetic_set`; None if it has no generator."""
        generator = self.load_trained_model(synthetic_set.generator)
        return generator.dev_bleu if generator else synthetic_set.generator_dev_bleu

    def list_stages(self, directory: Path | None) -> list[TrainedModelManifest]:
        """Return the trainings that produced the weights in `directory`, earliest first."""
        manifest = self.load_trained_model(directory)
        return [*self.list_stages(manifest.parent), manifest] if manifest else []

    def list_synthetic_sets(self, directory: Path | None) -> list[Path]:
        """Return the synthetic sets of all stages of the model in `directory`, earliest first."""
        corpora = (corpus for stage in self.list_stages(directory) for corpus in stage.data)
        return list(dict.fromkeys(corpus.synthetic for corpus in corpora if corpus.synthetic))

    def list_ancestors(self, directory: Path | None) -> list[Path]:
        """Return the parents and generators, direct or not, of the model in `directory`."""
        manifest = self.load_trained_model(directory)
        if not directory or not manifest:
            return []
        if directory not in self._ancestors:
            ancestors = []
            for ancestor in (manifest.parent, *(corpus.generator for corpus in manifest.data)):
                if ancestor:
                    ancestors += [*self.list_ancestors(ancestor), ancestor]
            self._ancestors[directory] = list(dict.fromkeys(ancestors))
        return self._ancestors[directory]


def shorten_path(directory: Path | str) -> str:
    """Return `directory` without its prefix results/<name>/<area>/."""
    return "/".join(Path(directory).parts[3:])


def describe_origin(manifest: TrainedModelManifest) -> list[str]:
    """Return a phrase for the parent and for each training corpus in `manifest`."""
    origins = [f"the weights of {shorten_path(manifest.parent)}"] if manifest.parent else []
    for corpus in manifest.data:
        kind = "authentic pairs"
        if corpus.generator:
            kind = f"pairs by {shorten_path(corpus.generator)}"
        elif corpus.synthetic:
            kind = f"pairs of {shorten_path(corpus.synthetic)}"
        tag = f", tagged {corpus.tag}" if corpus.tag else ""
        repeat = f", {corpus.repeat} times" if corpus.repeat > 1 else ""
        origins.append(f"{corpus.pair_count:,} {kind}{tag}{repeat}")
    return origins


def is_copied(manifest: SyntheticSetManifest) -> bool:
    """Return whether both sides of the synthetic set of `manifest` are the same text."""
    return manifest.generator is None and len(set(manifest.sha256.values())) == 1


def _load_synthetic_set(directory: Path) -> SyntheticSetManifest:
    return SyntheticSetManifest.load(directory / MANIFEST)
