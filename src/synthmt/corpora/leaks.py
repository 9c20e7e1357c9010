"""The guard against test sets that are added after models were trained on their lines.

Each cleaning records the line hashes of its training files in store/training-text.npz. The next
cleaning copies that record to an archive for the models that have finished since, so the guard
knows their text however many cleanings, refused or not, come between.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from pydantic import ValidationError

from synthmt.config.sources import get_config_key
from synthmt.corpora.evaluation_sets import EvaluationSet
from synthmt.corpora.hashes import Hashes, Mask
from synthmt.errors import SynthmtError
from synthmt.storage.files import atomic_output_path, hash_json
from synthmt.storage.layout import Layout
from synthmt.storage.manifests import MANIFEST
from synthmt.storage.records import StoredModel

RECORD_STEM = "training-text"
# The array of an archive that lists the store keys of its models. The others are `<part>.<code>`.
MODELS_ARRAY = "models"
MAX_LISTED_LINES = 10

HashesByFile = Mapping[tuple[str, str], Hashes]


class _ModelUsage(StoredModel):
    """The fields of a trained model's manifest that the guard reads."""

    store: str
    monolingual_lines: dict[str, int]
    """The used prefix of each file, by `<part>.<code>`; by `<code>` for the default pool."""

    def get_line_count(self, part: str, code: str) -> int | None:
        """Return the length of the prefix of a file that the model used; None for all of it."""
        if part == "train":
            return None
        if part == "mono":
            return self.monolingual_lines.get(code, 0)
        if part.startswith("pools/"):
            return self.monolingual_lines.get(f"{part}.{code}", 0)
        # Synthetic pairs are listed under their original side alone.
        counts = self.monolingual_lines.items()
        return max((count for name, count in counts if name.rpartition(".")[0] == part), default=0)


def record_training_text(layout: Layout, line_hashes: HashesByFile) -> None:
    """Save the hashes of the cleaned training files, which `line_hashes` has by part and code."""
    arrays = {f"{part}.{code}": hashes for (part, code), hashes in line_hashes.items()}
    _save_arrays(layout.store / f"{RECORD_STEM}.npz", arrays)


def archive_training_text(layout: Layout) -> None:
    """Archive the last cleaning's record for newly finished models, and delete unused archives."""
    models = _load_finished_models(layout)
    unarchived_keys = set(models)
    for path in _list_archives(layout):
        keys = set(_load_arrays(path, MODELS_ARRAY).get(MODELS_ARRAY, ()))
        unarchived_keys -= keys
        if not keys & models.keys():
            path.unlink()
    if unarchived_keys and (arrays := _load_arrays(layout.store / f"{RECORD_STEM}.npz")):
        sorted_keys = sorted(unarchived_keys)
        path = layout.store / f"{RECORD_STEM}-{hash_json(sorted_keys)[:12]}.npz"
        _save_arrays(path, arrays | {MODELS_ARRAY: np.array(sorted_keys)})


def check_late_overlap(layout: Layout, part: str, test_set: EvaluationSet, is_unseen: bool) -> None:
    """Raise SynthmtError if removing `test_set` from the training text would retrain a model.

    Args:
        layout: The study's results, after `archive_training_text`.
        part: The test set's part, test/<name>.
        test_set: The set, whose scored rows are checked.
        is_unseen: Whether the set has `overlap: score-unseen`, and so is removed only from
            `corpora.pools` and `corpora.synthetic`.
    """
    own_hashes: dict[str, list[Hashes]] = defaultdict(list)
    further_hashes: dict[str, list[Hashes]] = defaultdict(list)
    for training_part, code, hashes in _iter_trained_hashes(layout):
        (own_hashes if training_part in ("train", "mono") else further_hashes)[code].append(hashes)
    is_in_own = test_set.find_overlap({} if is_unseen else own_hashes)
    is_in_further = test_set.find_overlap(further_hashes) & ~is_in_own
    overlap_count = int((is_in_own | is_in_further).sum())
    if not overlap_count:
        return
    key = f"corpora.{get_config_key(part)}"
    alternative = "  overlap: score-unseen  to keep the models, and score the other lines alone"
    if is_in_further.any():
        alternative = (
            f"or keep the models: delete line(s) {_format_line_numbers(is_in_further)} from the "
            "test set, and set `overlap: score-unseen`, which does not cover those lines because "
            "they are in corpora.pools or corpora.synthetic"
        )
    raise SynthmtError(
        f"{overlap_count:,} of the {len(is_in_own):,} lines of {key} are in the text that "
        f"finished models were trained on. Add one of these to {key}:\n"
        f"  overlap: remove        to take them out of the training text, and retrain\n"
        f"{alternative}"
    )


def _iter_trained_hashes(layout: Layout) -> Iterator[tuple[str, str, Hashes]]:
    """Yield the part, the code and the line hashes of each stretch that a finished model used."""
    models = _load_finished_models(layout)
    for path in _list_archives(layout):
        arrays = _load_arrays(path)
        users = [models[key] for key in arrays.pop(MODELS_ARRAY, ()) if key in models]
        for name, hashes in arrays.items():
            part, _, code = name.rpartition(".")
            prefixes = [hashes[: model.get_line_count(part, code)] for model in users]
            yield part, code, max(prefixes, key=len, default=hashes[:0])


def _load_finished_models(layout: Layout) -> dict[str, _ModelUsage]:
    """Return the usage of each trained model under models/, by store key."""
    models = {}
    for path in layout.models.rglob(MANIFEST):
        with suppress(ValidationError):  # A pretrained model's manifest lacks the fields.
            model = _ModelUsage.model_validate_json(path.read_bytes())
            models[model.store] = model
    return models


def _list_archives(layout: Layout) -> list[Path]:
    return sorted(layout.store.glob(f"{RECORD_STEM}-*.npz"))


def _load_arrays(path: Path, *names: str) -> dict[str, Any]:
    """Return the arrays `names`, or all, of an .npz file; none if it is missing or damaged."""
    try:
        with np.load(path) as file:
            return {name: file[name] for name in names or file.files}
    except (BadZipFile, EOFError, KeyError, OSError, ValueError):
        return {}


def _save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with atomic_output_path(path) as temporary_path:
        np.savez(temporary_path, allow_pickle=False, **arrays)


def _format_line_numbers(mask: Mask) -> str:
    numbers = [str(index + 1) for index in np.flatnonzero(mask)]
    omitted_count = len(numbers) - MAX_LISTED_LINES
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(numbers[:MAX_LISTED_LINES]) + suffix
