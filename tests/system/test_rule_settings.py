"""The resources and conda environments that the rules get, read from a parsed workflow."""

import json
from pathlib import Path

import pytest
import yaml
from support.project import needs_marian

WRITE_RULE_SETTINGS = """
import json
settings = {
    item.name: {name: str(value.raw) for name, value in item.resources.items()}
    | {"conda": str(item.conda_env), "directory": str(item.basedir)}
    for item in workflow.rules
}
Path("rules.json").write_text(json.dumps(settings))
"""


def read_rule_settings(project, *arguments):
    with (project.directory / "Snakefile").open("a") as snakefile:
        snakefile.write(WRITE_RULE_SETTINGS)
    project.run_snakemake("--list-rules", *arguments)
    return json.loads((project.directory / "rules.json").read_text())


def test_fine_tune_gets_the_overrides_of_train_and_gres_replaces_gpus(project):
    project.configure(compute={"device": "auto"})
    overrides = ["train:gres=gpu:a100:1", "train:slurm_partition=gpu"]
    rules = read_rule_settings(project, "--set-threads", "train=2", "--set-resources", *overrides)
    expected = {"gres": "gpu:a100:1", "gpu": "0", "slurm_partition": "gpu", "nodes": "1"}
    for name in ("train", "fine_tune"):
        assert {key: rules[name].get(key) for key in expected} == expected
        assert rules[name]["_cores"] == "2"
    assert rules["translate"]["gpu"] == "1"


@pytest.mark.parametrize(
    ("trainer", "package"),
    [pytest.param("marian", "pymarian", marks=needs_marian), ("torch", "torch")],
)
def test_conda_environment_of_each_model_rule_has_the_trainer(project, trainer, package):
    rules = read_rule_settings(project.configure(trainer=trainer))
    for name in ("check", "train", "translate", "score"):
        path = Path(rules[name]["directory"], rules[name]["conda"])
        pins = yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]
        assert any(pin.startswith(f"{package}==") for pin in pins)
