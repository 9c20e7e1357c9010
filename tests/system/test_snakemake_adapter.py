"""The contract with the installed Snakemake: each internal that the adapter uses does its job."""

import json
import subprocess

import pytest
from support.project import BIN

SNAKEFILE = """
import json
from synthmt.workflow.snakemake_adapter import SnakemakeAdapter

adapter = SnakemakeAdapter(workflow, logger)
observed = {
    "config_files": [path.name for path in adapter.config_files],
    "config_overrides": adapter.config_overrides,
    "is_main_process": adapter.is_main_process,
    "is_dry_run": adapter.is_dry_run,
    "uses_conda": adapter.uses_conda,
}
Path("observed.json").write_text(json.dumps(observed))

def force_first(wildcards):
    adapter.force_outputs([Path("first")])
    return []

rule all:
    input: "second", "unrelated"
rule first:
    input: force_first
    output: touch("first")
rule second:
    input: "first"
    output: touch("second")
rule unrelated:
    output: touch("unrelated")

onstart:
    observed["scheduled"] = sorted(adapter.list_scheduled_outputs())
    observed["submits_to_cluster"] = adapter.submits_to_cluster
    observed["core_count"] = adapter.core_count
    observed["had_rate_limiter"] = workflow.scheduler.job_rate_limiter is not None
    adapter.disable_rate_limiter()
    adapter.hide_job_listings()
onsuccess:
    observed["finished"] = sorted(adapter.list_finished_rules())
    Path("observed.json").write_text(json.dumps(observed))
"""


@pytest.fixture
def run_workflow(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    for name in ("first", "second", "unrelated"):
        (tmp_path / name).touch()
    (tmp_path / "study.yaml").write_text("name: file")

    def run_snakemake(*arguments):
        command = [BIN / "snakemake", "--cores", "2", *arguments]
        output = subprocess.run(
            command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout
        return json.loads((tmp_path / "observed.json").read_text()), output

    return run_snakemake


def test_adapter_reads_and_steers_a_real_run(run_workflow):
    observed, output = run_workflow("--configfile", "study.yaml", "--config", "key=value")
    assert observed == {
        "config_files": ["study.yaml"],
        "config_overrides": {"key": "value"},
        "is_main_process": True,
        "is_dry_run": False,
        "uses_conda": False,
        "scheduled": ["first", "second"],
        "submits_to_cluster": False,
        "core_count": 2,
        "had_rate_limiter": True,
        "finished": ["all", "first", "second"],
    }
    assert "rule first:" not in output


def test_adapter_recognises_a_dry_run_with_conda(run_workflow):
    observed, _ = run_workflow("--dry-run", "--sdm", "conda")
    assert (observed["is_dry_run"], observed["uses_conda"]) == (True, True)
    assert observed["config_files"] == ["config.yaml"]
