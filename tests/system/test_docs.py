"""The manual's examples work, and it leaves no key out."""

import os
import re
import subprocess

import pytest
import yaml
from support.project import BIN, REPOSITORY, build_experiment

from synthmt.config.experiments import Experiment
from synthmt.config.loading import load_study
from synthmt.config.recipes import Recipe
from synthmt.config.schema import Study
from synthmt.config.variants import Variant
from synthmt.plan import paths
from synthmt.plan.graph import Plan

PAGES = [REPOSITORY / "README.md", REPOSITORY / "config/README.md", *REPOSITORY.glob("docs/*.md")]


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def read_documented_keys(page):
    """Return the keys in the first column of the page's tables, by the heading above them."""
    keys = {}
    for section in re.split(r"^#+ ", (REPOSITORY / page).read_text(), flags=re.MULTILINE):
        cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)
        keys[section.partition("\n")[0]] = set(re.findall(r"`(\w+)`", " ".join(cells)))
    return keys


@pytest.mark.parametrize(
    ("section", "heading"),
    [
        (Study, "Top-level keys"),
        (Experiment, "experiments"),
        (Recipe, "recipes"),
        (Variant, "variants"),
    ],
)
def test_study_file_page_lists_exactly_the_keys_of_each_section(section, heading):
    assert read_documented_keys("config/README.md")[heading] == set(section.model_fields)


def test_manual_mentions_every_key():
    text = "".join(page.read_text() for page in PAGES)
    schema = Study.model_json_schema()
    sections = (schema, *schema["$defs"].values())
    keys = {key for section in sections for key in section.get("properties", ())}
    assert not keys - set(re.findall(r"[`.](\w+)[`:]", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere_and_study_files_load(page, project):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
    for name in ("data", "opus"):
        (project.directory / name).mkdir()
    for block in read_code_blocks(page, "yaml"):
        # The fixture has corpora for Portuguese and Chinese only.
        example = block.replace("de-en", "pt-zh").replace("en-de", "zh-pt")
        for file in re.findall(r"(?:data|opus)/[\w.]+", example):
            (project.directory / file).touch()
        rest = {k: v for k, v in project.study.items() if k not in yaml.safe_load(example)}
        (project.directory / "study.yaml").write_text(yaml.safe_dump(rest) + example)
        assert Plan(project.load()).systems


def list_shipped_commands():
    """Return the arguments of each command for a shipped study, in the manual or a study file."""
    paths = [*PAGES, *REPOSITORY.glob("config/*.yaml"), *REPOSITORY.glob("benchmarks/*.yaml")]
    pattern = r"snakemake (?:[\w -]* )?(--configfile(?: (?:config|benchmarks)/[\w-]+\.yaml)+)"
    return sorted({command for path in paths for command in re.findall(pattern, path.read_text())})


@pytest.mark.parametrize("command", list_shipped_commands())
def test_documented_command_plans_a_shipped_study(project, command):
    assert re.search("rule (train|fine_tune):", project.plan_shipped_study(*command.split()))


def test_study_file_page_lists_every_shipped_study():
    names = re.findall(r"`([\w-]+\.yaml)`", (REPOSITORY / "config/README.md").read_text())
    assert set(names) == {path.name for path in REPOSITORY.glob("config/*.yaml")}


def test_tutorial_commands_print_what_the_page_shows(tmp_path, monkeypatch):
    """Everything but the training, which takes minutes and whose scores depend on the CPU."""
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    setup, clean, plan, *_ = read_code_blocks("docs/tutorial.md", "sh")
    sample, cleaned, planned, *_ = read_code_blocks("docs/tutorial.md", "text")

    def run_shell(script, directory):
        return subprocess.check_output(["sh", "-ec", script], cwd=directory, text=True)

    assert sample in run_shell(setup, tmp_path)
    directory = tmp_path / "tutorial"
    (directory / "config/config.yaml").write_text(read_code_blocks("docs/tutorial.md", "yaml")[0])
    assert cleaned.removeprefix("...\n") in run_shell(clean, directory)
    assert planned.partition("Model:")[0] in run_shell(plan, directory)


def test_the_demo_has_the_models_that_the_readme_says():
    assert len(Plan(load_study([REPOSITORY / "config/config.yaml"])).models) == 11


def test_the_experiment_that_init_suggests_is_the_documented_recipe(project):
    suggested = re.findall(r"#   - (.*)", (project.directory / "config/config.yaml").read_text())
    experiment = yaml.safe_load(suggested[0]) | {"ratios": [1], "recipes": ["recommended", "own"]}
    recipes = next(
        yaml.safe_load(block)["recipes"]
        for block in read_code_blocks("docs/methods.md", "yaml")
        if "  own:" in block
    )
    plan = Plan(project.configure(experiments=[experiment], recipes=recipes).load())
    assert plan.systems[-1].node == plan.systems[-2].node
    model = project.train(paths.format_node_path(plan, plan.systems[-1].node))
    assert (model["training"]["dropout"], model["data"][0]["repeat"]) == (0.1, 2)


@pytest.mark.parametrize("path", read_code_blocks("docs/results.md", "text")[0].split())
def test_documented_path_can_be_the_first_target_of_a_study(project, path):
    target = f"results/study/{path}"
    assert f"output: {target}" in project.run_snakemake(target, "--dry-run")


def test_documented_method_works_from_a_users_snakefile(project):
    snakefile = project.directory / "Snakefile"
    snakefile.write_text(read_code_blocks("docs/methods.md", "python")[0] + snakefile.read_text())
    experiment = build_experiment("back-and-copy", recipes=["tagged"])
    project.configure(experiments=[experiment])
    assert "back-and-copy/1-1/tagged/round-1/seed-1  to train" in project.run_cli(
        "plan", "study.yaml"
    )
    project.run_snakemake("models")
    model = project.read_manifest("pt-zh/back-and-copy/1-1/tagged/round-1/seed-1")
    assert [data["tag"] for data in model["data"]] == [None, "<BT>", "<BT>"]
    assert [bool(data["generator"]) for data in model["data"]] == [False, True, False]


def read_pins(*names):
    lines = (REPOSITORY / f"requirements/{name}.txt" for name in names)
    return {line.split(" ;")[0] for path in lines for line in path.read_text().splitlines()}


@pytest.mark.parametrize("name", ["huggingface", "marian", "synthmt", "torch"])
def test_conda_environment_has_the_pinned_versions(name):
    environment = yaml.safe_load((REPOSITORY / f"envs/{name}.yaml").read_text())
    packages = {line.split(" ;")[0] for line in environment["dependencies"][-1]["pip"]}
    assert packages
    assert packages <= read_pins("runtime", "torch", "huggingface")
