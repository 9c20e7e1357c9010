"""Decoding a Transformer with CTranslate2.

A vocabulary shortlist would save 11 to 19% of the time. There is none, as it would bar synthetic
text from the words that the authentic pairs do not suggest.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np

from synthmt.backends.subword_translator import Hypothesis, get_length_limit, iter_length_batches
from synthmt.backends.translator import TranslatorOptions
from synthmt.runtime.cuda import preload_cublas
from synthmt.text.vocabulary import Ids, Vocabulary

# Source subwords times beam width. A CPU is fastest while a batch stays in its cache.
CPU_BATCH_TOKENS = 2048
GPU_BATCH_TOKENS = 32_768


def has_fast_avx512() -> bool:
    """Return whether the CPU is Ice Lake, Zen 4 or later; earlier ones throttle under AVX-512."""
    return "AVX512_ICL" in np.show_config("dicts")["SIMD Extensions"].get("found", ())


def has_cuda_support() -> bool:
    """Return whether CTranslate2 can use the GPUs. Its wheel for aarch64 has no CUDA code."""
    import ctranslate2

    return bool(ctranslate2.get_cuda_device_count())


class CTranslate2Decoder:
    gpu_compute_type = "float16"

    def __init__(
        self,
        model: Path | dict[str, bytes],
        source: Vocabulary,
        target: Vocabulary,
        options: TranslatorOptions,
    ) -> None:
        """`model` is a directory in CTranslate2's format, or its files' content by name."""
        import ctranslate2

        if options.device.gpus:
            preload_cublas()
        if has_fast_avx512():
            os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")  # CTranslate2 defaults to AVX2.
        search, device = options.search, options.device
        self._source, self._target, self._search = source, target, search
        self._batch_tokens = (GPU_BATCH_TOKENS if device.gpus else CPU_BATCH_TOKENS) // search.beam
        is_sampling = search.sample_from is not None
        if is_sampling:
            ctranslate2.set_random_seed(search.seed)  # Read by each worker thread as it starts.
        device_type = "cuda" if device.gpus else "cpu"
        device_index = device.gpus[0] if device.gpus else 0
        compute_type = self.gpu_compute_type if device.gpus else "int8"
        supported_types = ctranslate2.get_supported_compute_types(device_type, device_index)
        if options.precision == "float32" or compute_type not in supported_types:
            compute_type = "float32"
        # Batches reach several workers in no fixed order, so sampling would not be reproducible.
        worker_count = 1 if is_sampling or device.gpus else device.threads
        self._translator = ctranslate2.Translator(
            str(model) if isinstance(model, Path) else "in-memory model",
            device_type,
            device_index=device_index,
            compute_type=compute_type,
            inter_threads=worker_count,
            intra_threads=device.threads // worker_count,
            files=None if isinstance(model, Path) else model,
        )

    def decode(self, sources: list[Ids]) -> list[Hypothesis]:
        """Return one hypothesis for each of `sources`, in order."""
        source_pieces, target_ids = self._source.pieces, self._target.ids
        top_k = self._search.sample_from
        futures: dict[int, Any] = {}
        for indices in iter_length_batches(list(map(len, sources)), self._batch_tokens):
            batch_futures = self._translator.translate_batch(
                [[source_pieces[token_id] for token_id in sources[index]] for index in indices],
                beam_size=self._search.beam,
                sampling_topk=1 if top_k is None else min(top_k, len(target_ids)),
                max_input_length=0,
                disable_unk=True,
                return_scores=True,
                asynchronous=True,
                **self._get_batch_options([sources[index] for index in indices]),
            )
            futures.update(zip(indices, batch_futures, strict=True))
        results = (futures[index].result() for index in range(len(sources)))
        return [
            Hypothesis([target_ids[piece] for piece in result.hypotheses[0]], result.scores[0])
            for result in results
        ]

    def _get_batch_options(self, batch: list[Ids]) -> dict[str, Any]:
        """Return the arguments of `translate_batch` that depend on `batch`, sorted by length."""
        return {"max_decoding_length": get_length_limit(batch[-1])}
