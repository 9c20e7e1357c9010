"""Run a whole study, and print its wall and CPU time, GPU utilisation, phases and BLEU.

python benchmarks/gpu_study.py grid MULTI30K_DIRECTORY [--config training=capped] [--peer CHECKOUT]
python benchmarks/gpu_study.py iwslt14 IWSLT14_DIRECTORY [--config training=strong]

`grid` is Santos's ten models on the Multi30k cut, and `baseline` is only its de-en baseline;
the directory holds Multi30k's raw .gz files and German monolingual text, mono.de.gz. `iwslt14` is
one de-en baseline; the directory holds fairseq's split as {train,valid,test}.{de,en}.xz. `--peer`
then runs the same study, without `--config`, with the source code of another checkout.
"""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

import pandas as pd
import psutil
import yaml
from timing import create_multi30k_study, set_up_study, time_script

SAMPLE_INTERVAL_SECONDS = 0.2
METHODS = ("synthetic-source", "synthetic-target", "bootstrap")


def create_grid_study(directory):
    experiments = [
        {"method": method, "direction": "de-en", "ratios": ["1:1", "1:3", "1:6"]}
        for method in METHODS
    ]
    study = create_multi30k_study(directory, experiments=experiments, subwords={"merges": 4000})
    study["corpora"]["mono"]["de"] = f"{directory}/mono.de.gz"
    return study


def create_baseline_study(directory):
    return create_multi30k_study(directory, subwords={"merges": 4000})


def create_iwslt14_study(directory):
    def get_sides(name, **keys):
        return {code: {"path": f"{directory}/{name}.{code}.xz", **keys} for code in ("de", "en")}

    return {
        "corpora": {
            "train": get_sides("train"),
            "dev": get_sides("valid", lines="1-2000"),
            "test": {"iwslt14": get_sides("test")},
        },
        "cleaning": {"lowercase": True},
        "experiments": [{"method": "baseline", "direction": "de-en"}],
    }


STUDIES = {
    "grid": create_grid_study,
    "baseline": create_baseline_study,
    "iwslt14": create_iwslt14_study,
}


class JobSampler(threading.Thread):
    """Sums the lifetimes of this process's descendant jobs by kind, until `stop_event` is set."""

    def __init__(self):
        super().__init__(daemon=True)
        self.stop_event = threading.Event()
        self.seconds_by_kind = Counter()

    def run(self):
        sample_time = time.monotonic()
        while not self.stop_event.wait(SAMPLE_INTERVAL_SECONDS):
            previous_time, sample_time = sample_time, time.monotonic()
            for spec_path in self._list_running_specs():
                kind = re.search(r"/specs/([\w-]+)", spec_path)[1]
                self.seconds_by_kind[kind] += sample_time - previous_time

    @staticmethod
    def _list_running_specs():
        spec_paths = set()
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                arguments = process.cmdline()
                if "synthmt.jobs" in arguments:
                    spec_paths.add(arguments[-2])
        return spec_paths


@contextlib.contextmanager
def sample_gpu_utilisation():
    """Yield a list that holds nvidia-smi's utilisation percentages once the block has ended."""
    percentages = []
    if not shutil.which("nvidia-smi"):
        yield percentages
        return
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=500"]
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(["nvidia-smi", "--id=0", *query], stdout=output) as process:
            try:
                yield percentages
            finally:
                process.terminate()
        output.seek(0)
        percentages += map(int, output.read().split())


def sum_training_phases(results_directory):
    """Return the seconds in each phase, summed over the torch trainer's logs."""
    seconds_by_phase = Counter()
    for log_path in results_directory.glob("store/models/*/training.log"):
        totals = " ".join(re.findall(r"seconds by phase: (.*)", log_path.read_text()))
        for phase, seconds in re.findall(r"(\w+) ([\d.]+)", totals):
            seconds_by_phase[phase] += float(seconds)
    return seconds_by_phase


def format_seconds(seconds_by_name):
    return ", ".join(f"{name} {seconds:.0f} s" for name, seconds in seconds_by_name.items())


def run_study(study, cores):
    """Run `study` in the working directory, print its measurements, and return its seconds."""
    set_up_study(study)
    job_sampler = JobSampler()
    job_sampler.start()
    start_times = os.times()
    with sample_gpu_utilisation() as percentages:
        measurement = time_script(f"snakemake --cores {cores}")
    cpu_seconds = sum(os.times()[2:4]) - sum(start_times[2:4])  # Of the child processes.
    job_sampler.stop_event.set()
    job_sampler.join()
    results_directory = Path("results", study["name"])
    phases = sum_training_phases(results_directory)
    phases["other"] = job_sampler.seconds_by_kind["models"] - phases.total()
    scores = pd.read_csv(results_directory / "scores.tsv", sep="\t")
    print(scores.filter(["method", "direction", "ratio", "seed", "updates", "bleu"]).to_string())
    print(f"Wall time: {measurement}; CPU time: {cpu_seconds:.0f} s")
    print("GPU utilisation:", f"{fmean(percentages):.0f}%" if percentages else "no GPU")
    print("Jobs, summed by kind:", format_seconds(job_sampler.seconds_by_kind))
    print("Training jobs, summed by phase:", format_seconds(phases), flush=True)
    return measurement.seconds, cpu_seconds


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("corpus_directory", type=Path)
    parser.add_argument("--config", nargs="+", default=[], metavar="KEY=YAML", help="study keys")
    parser.add_argument("--keep", type=Path, help="work in this directory, and keep it")
    parser.add_argument("--peer", type=Path, help="another checkout to compare with")
    parser.add_argument("--cores", default="all")
    options = parser.parse_args()
    study = STUDIES[options.study](options.corpus_directory.resolve())
    study |= {"name": options.study, "trainer": "torch"}
    overrides = dict(assignment.split("=", 1) for assignment in options.config)
    own_study = study | {key: yaml.safe_load(value) for key, value in overrides.items()}
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = (options.keep or Path(temporary_directory)).resolve()

        def run_in_directory(name, settings):
            (work_directory / name).mkdir(parents=True, exist_ok=True)
            with contextlib.chdir(work_directory / name):
                return run_study(settings, options.cores)

        own_seconds = run_in_directory("own", own_study)
        if options.peer:
            search_path = [str(options.peer.resolve() / "src"), os.environ.get("PYTHONPATH")]
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
            peer_seconds = run_in_directory("peer", study)
            wall, cpu = (peer / own for peer, own in zip(peer_seconds, own_seconds, strict=True))
            print(f"Speed-up over the peer: {wall:.2f}× by wall time, {cpu:.2f}× by CPU time")


if __name__ == "__main__":
    main()
