"""Decoding with Marian itself, for its recurrent models."""

import subprocess
import tempfile
from pathlib import Path

from synthmt.backends.marian import process as marian
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.subword_translator import LENGTH_FACTOR, LENGTH_OFFSET, Hypothesis
from synthmt.backends.translator import TranslatorOptions
from synthmt.runtime.devices import Device
from synthmt.text.vocabulary import Ids


class MarianDecoder:
    """Not for pre-norm Transformers: Marian's decoder leaves their cached keys unnormalised."""

    def __init__(self, model: TrainedModel, options: TranslatorOptions) -> None:
        assert not model.checkpoint.is_pre_norm
        self._model, self._search, self._program = model, options.search, options.marian_program
        # Sampling is reproducible only on one thread.
        thread_count = options.device.threads if options.search.sample_from is None else 1
        self._device = Device(thread_count, options.device.gpus[:1])
        self._call_count = 0

    def decode(self, sources: list[Ids]) -> list[Hypothesis]:
        """Return one hypothesis for each of `sources`, in order."""
        self._call_count += 1
        with tempfile.TemporaryDirectory() as directory_name:
            directory, model = Path(directory_name), self._model
            model.checkpoint.save(directory / "model.npz")
            marian.write_ids(directory / "input", sources)
            options = self._build_options(sources)
            options["vocabs"] = marian.write_vocabularies(directory, model.source, model.target)
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = marian.start_marian(
                self._program, "decode", options, self._device, directory, **pipes
            )
            stdout, stderr = process.communicate()
        best_hypotheses: dict[int, Hypothesis] = {}
        for line in stdout.splitlines():
            index, ids, *_, score = line.split("|||")
            hypothesis = Hypothesis(list(map(int, ids.split())), float(score))
            best_hypotheses.setdefault(int(index), hypothesis)
        if process.returncode or len(best_hypotheses) != len(sources):
            raise marian.build_error("decode", process.returncode, stderr.splitlines())
        return [best_hypotheses[index] for index in range(len(sources))]

    def _build_options(self, sources: list[Ids]) -> dict[str, object]:
        options: dict[str, object] = {
            "models": ["model.npz"],
            "input": ["input"],
            "beam-size": self._search.beam,
            "normalize": 1.0,
            "n-best": True,
            "max-length": max(map(len, sources)) + 1,  # Marian stops at the first longer line.
            # Marian's limit has no offset, so the factor must cover ours for the shortest line.
            "max-length-factor": LENGTH_FACTOR + LENGTH_OFFSET / (min(map(len, sources)) + 1),
            "mini-batch": 64,
            "maxi-batch": 100,
            "maxi-batch-sort": "src",
            "workspace": 256,
            "quiet-translation": True,
        }
        if self._search.sample_from is not None:
            top_k = min(self._search.sample_from, len(self._model.target.pieces))
            options["output-sampling"] = ["topk", str(top_k), "1.0"] if top_k else ["full", "1.0"]
            options["seed"] = self._search.seed + self._call_count
        return options
