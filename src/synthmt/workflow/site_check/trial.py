"""One trial: train a minute model with a study's own jobs, and translate its training set.

Each trial has a process of its own, since a library that cannot use the GPU may abort.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from synthmt.backends.registry import load_translator
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.loading import load_study
from synthmt.config.settings import Compute, Search, TrainerName
from synthmt.corpora.demo import generate_lines
from synthmt.errors import SynthmtError
from synthmt.jobs.runner import run_job
from synthmt.plan.graph import Plan
from synthmt.runtime.devices import acquire_device
from synthmt.storage.files import read_lines, write_json, write_lines, write_text
from synthmt.storage.staleness import StalenessChecker, list_required_jobs
from synthmt.synthesis.line_ranges import save_required_lines
from synthmt.workflow.compiler import Compiler
from synthmt.workflow.job_inputs import write_spec_file
from synthmt.workflow.site_check.results import CheckResult, parse_results, quote_last_lines

PAIR_COUNTS = {"train": 40, "dev": 10, "test": 10}
UPDATE_COUNT = 150
BEAM = 2
MIN_BLEU = 30
TIMEOUT_SECONDS = 600
STUDY_FILE, RESULTS_FILE = Path("study.json"), Path("results.jsonl")
MODEL_JOB = "models/zh-pt/baseline/seed-1"
REMEDY = "Try `compute: {device: cpu}`: if that passes, the GPU or its libraries are at fault."


@dataclass(frozen=True)
class Trial:
    trainer: TrainerName
    preset: str

    @property
    def stage_names(self) -> tuple[str, str]:
        return f"train {self.preset} with {self.trainer}", f"decode {self.preset} of {self.trainer}"

    def run(self, compute: Compute, directory: Path) -> list[CheckResult]:
        """Return the results of training and decoding, in the new directory `directory`."""
        directory.mkdir()
        write_json(directory / STUDY_FILE, self._build_study(compute))
        (directory / RESULTS_FILE).touch()
        command = [sys.executable, "-P", "-m", __name__, *self.stage_names]
        try:
            process = subprocess.run(
                command,
                cwd=directory,
                capture_output=True,
                errors="replace",
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
            failure = f"exit status {process.returncode}. {REMEDY}\n"
            failure += quote_last_lines(process.stderr)
        except subprocess.TimeoutExpired:
            failure = f"no result in {TIMEOUT_SECONDS} seconds. {REMEDY}"
        results = parse_results((directory / RESULTS_FILE).read_text("utf-8"))
        for name in self.stage_names[len(results) :]:
            if all(result.status == "ok" for result in results):
                results.append(CheckResult(name=name, status="FAILED", message=failure))
            else:
                results.append(CheckResult(name=name, status="skipped", message="needs the model"))
        return results

    def _build_study(self, compute: Compute) -> dict[str, Any]:
        model: dict[str, object] = {"preset": self.preset, "width": 64, "dropout": 0.0}
        model |= {"encoder_layers": 1, "decoder_layers": 1}
        if self.preset == "tiny":
            model |= {"ffn_width": 128, "heads": 2}
        corpora = {part: {code: f"{part}.{code}" for code in ("zh", "pt")} for part in PAIR_COUNTS}
        return {
            "name": "check",
            "corpora": corpora | {"test": {"generated": corpora["test"]}},
            "experiments": [{"method": "baseline", "direction": "zh-pt"}],
            "trainer": self.trainer,
            "model": model,
            "subwords": {"merges": 200},
            "training": {
                "max_updates": UPDATE_COUNT,
                "validate_every": UPDATE_COUNT,
                "batch_size": 10,
                "batch_unit": "sentences",
                "learning_rate": 0.01,
                "warmup": 20,
            },
            "decoding": {"beam": BEAM},
            "compute": compute.model_dump(exclude_unset=True),
        }


def _run_stages() -> Iterator[str]:
    """Train and then decode in the current directory; yield a description after each stage."""
    from sacrebleu import corpus_bleu

    for part, line_count in PAIR_COUNTS.items():
        for code in ("zh", "pt"):
            write_lines(Path(f"{part}.{code}"), generate_lines(part, code)[:line_count])
    compiler = Compiler(Plan(load_study([STUDY_FILE])))
    start_time = time.monotonic()
    _run_jobs(compiler)
    yield f"{UPDATE_COUNT} updates, {time.monotonic() - start_time:.0f} s with start-up"

    compute = compiler.study.compute
    with acquire_device(compute, min(1, compute.training_gpus), 1) as device:
        options = TranslatorOptions(Search(beam=BEAM), device, marian_program=compute.marian)
        translator = load_translator(compiler.layout.root / MODEL_JOB, options)
        translations = translator.translate(list(read_lines(Path("train.zh"))))
    references = list(read_lines(Path("train.pt")))
    bleu = corpus_bleu([translation.text for translation in translations], [references]).score
    description = f"BLEU {bleu:.0f} on its training set, on {device}"
    if bleu < MIN_BLEU:
        raise SynthmtError(f"{description}; expected {MIN_BLEU} or more. {REMEDY}")
    yield description


def _run_jobs(compiler: Compiler) -> None:
    """Run `MODEL_JOB` and the jobs before it, in this process."""
    layout = compiler.layout
    checker = StalenessChecker(layout, compiler.define_job)
    write_text(layout.frozen_study, compiler.study.model_dump_json(exclude_unset=True))
    save_required_lines(layout, [])
    upstream_jobs = {
        name: compiler.define_job(name).upstream_jobs
        for name in list_required_jobs(compiler.define_job, MODEL_JOB)
    }
    for job_name in TopologicalSorter(upstream_jobs).static_order():
        write_spec_file(checker, job_name)
        run_job(compiler.compile_job(job_name))


def main(stage_names: list[str]) -> None:
    """Run the stages up to the first failure, appending each one's result to `RESULTS_FILE`."""
    stages = _run_stages()
    for name in stage_names:
        try:
            result = CheckResult(name=name, status="ok", message=next(stages))
        except SynthmtError as error:
            result = CheckResult(name=name, status="FAILED", message=str(error))
        with RESULTS_FILE.open("a", encoding="utf-8") as file:
            print(result.model_dump_json(), file=file)
        if result.status != "ok":
            return


if __name__ == "__main__":
    main(sys.argv[1:])
