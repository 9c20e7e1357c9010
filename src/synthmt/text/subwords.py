"""Learning SentencePiece models from which text comes back exactly as it was written."""

import io
import logging
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import sentencepiece

from synthmt.config.settings import SegmenterName, Subwords
from synthmt.errors import SynthmtError
from synthmt.storage.files import hash_file, read_lines
from synthmt.storage.store import Store
from synthmt.text.segment_cache import segment_corpus

log = logging.getLogger(__name__)

TAGS = ("<BT>", "<SYN>")
RESERVED_PIECE_COUNT = 2 + len(TAGS) + 256  # </s>, <unk>, the tags, and a piece for every byte
MAX_SAMPLE_BYTES = 40_000_000


def get_or_build_subwords(
    store: Store,
    files: Mapping[str, Sequence[Path]],
    segmenters: Mapping[str, SegmenterName],
    settings: Subwords,
    workers: int,
) -> dict[str, bytes]:
    """Return a serialised SentencePiece model for each language, from `store` if it is there.

    Args:
        store: Caches the models, so that both directions get the same ones.
        files: By language code, the cleaned files to learn from.
        segmenters: By language code, the word segmentation that precedes subwords.
        settings: The vocabulary size, and whether the languages share one model.
        workers: The number of processes for segmentation.
    """

    def get_or_build_model(codes: list[str]) -> bytes:
        texts = [(code, segmenters[code], file) for code in codes for file in files[code]]

        def write_model(output_directory: Path, _: Path) -> None:
            stride = 1 + sum(file.stat().st_size for *_, file in texts) // MAX_SAMPLE_BYTES
            corpora = (
                segment_corpus(store, segmenter, code, read_lines(file), workers)
                for code, segmenter, file in texts
            )
            sample = list(islice(chain.from_iterable(corpora), 0, None, stride))
            (output_directory / "subwords.spm").write_bytes(
                train_subwords(sample, settings, " and ".join(codes))
            )

        identity = [settings.get_identity(), [(*text[:2], hash_file(text[2])) for text in texts]]
        entry = store.get_or_build_entry("subwords", identity, write_model)
        return (entry / "subwords.spm").read_bytes()

    if settings.shared:
        return dict.fromkeys(files, get_or_build_model(sorted(files)))
    return {code: get_or_build_model([code]) for code in files}


def train_subwords(lines: Sequence[str], settings: Subwords, label: str) -> bytes:
    """Return a serialised BPE model of `lines`, whose languages messages call `label`."""
    if not any(lines):
        raise SynthmtError(
            f"there is no {label} text to learn subwords from: every synthetic pair was dropped, "
            "as the set's manifest shows. Train its generator for longer, or loosen the filters"
        )
    min_size = RESERVED_PIECE_COUNT + len(set(chain(" ", *lines)))
    size = settings.size or min_size + (settings.merges or 0)
    if size < min_size:
        raise SynthmtError(
            f"subwords.size is {size}, but the {label} text needs at least {min_size} entries: "
            f"{min_size - RESERVED_PIECE_COUNT} characters and {RESERVED_PIECE_COUNT} reserved. "
            "Raise it, or remove it"
        )
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",  # NFKC would turn Chinese punctuation into ASCII.
        control_symbols=list(TAGS),  # Unlike user-defined symbols, no text can spell these.
        eos_id=0,
        unk_id=1,
        bos_id=-1,
        num_threads=1,  # The count is written into the model, whose bytes are part of store keys.
        minloglevel=2,
    )
    learnt_size = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).vocab_size()
    if learnt_size < size:
        log.warning(
            "the %s text has only %d subwords, so its vocabulary shrinks from %d",
            label,
            learnt_size,
            size,
        )
    return model.getvalue()
