"""Everything that determines a model's weights, and the store key that follows from it."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from synthmt.backends.registry import FORMS
from synthmt.config.values import Direction
from synthmt.evaluation.normal_form import get_scoring_revision
from synthmt.storage.files import hash_file, read_json
from synthmt.storage.manifests import TrainedModelManifest
from synthmt.training.preparing import Corpus
from synthmt.training.settings import ResolvedSettings


@dataclass(frozen=True)
class TrainingInputs:
    direction: Direction
    seed: int
    settings: ResolvedSettings
    corpora: tuple[Corpus, ...]
    subword_corpora: tuple[Corpus, ...]
    """The corpora that the subwords are learnt from."""
    parent_path: Path | None
    """The weights file of the model that training continues."""
    dev_source_path: Path
    dev_references_path: Path

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The value whose hash is the model's store key."""
        hash_once = cache(hash_file)

        def hash_corpus(corpus: Corpus) -> dict[str, str]:
            hashes = (hash_once(corpus.source), hash_once(corpus.target))
            return dict(zip(self.direction, hashes, strict=True))

        identity = {
            "direction": str(self.direction),
            "seed": self.seed,
            "data": [
                {"sha256": hash_corpus(corpus), "tag": corpus.tag, "repeat": corpus.repeat}
                for corpus in self.corpora
            ],
            "subwords_from": list(map(hash_corpus, self.subword_corpora)),
            "parent_sha256": hash_file(self.parent_path) if self.parent_path else None,
            "dev_sha256": [hash_file(self.dev_source_path), hash_file(self.dev_references_path)],
            **self.settings.get_identity(),
        }
        if self.settings.training.preset != "capped":
            references = read_json(self.dev_references_path)
            lowercase = self.settings.tokenization.lowercase
            if revision := get_scoring_revision(self.direction.target, lowercase, references):
                identity["scoring_revision"] = revision
        return identity

    def list_earlier_identities(self) -> list[dict[str, Any]]:
        """Return the identities of release 0.1 for the same checkpoints: it included `final`."""
        training = self.identity["training"]
        return [self.identity | {"training": training | {"final": form}} for form in FORMS]

    def describe_data_changes(self, previous: TrainedModelManifest) -> list[str]:
        """Return a phrase for each input file whose content differs from that of `previous`."""
        identity = self.identity
        changes = [
            f"the text of {path} changed"
            for corpus, new, old in zip(self.corpora, identity["data"], previous.data, strict=False)
            for code, path in zip(self.direction, (corpus.source, corpus.target), strict=True)
            if new["sha256"][code] != old.sha256.get(code)
        ]
        if not changes and identity["subwords_from"] != list(previous.subwords_from):
            changes.append("the text that the subwords are learnt from changed")
        if identity["dev_sha256"] != list(previous.dev_sha256):
            changes.append("the dev set changed")
        if identity["parent_sha256"] != previous.parent_sha256:
            changes.append("the parent model changed")
        if identity.get("scoring_revision") != previous.scoring_revision:
            changes.append("the scoring of the dev set changed")
        return changes
