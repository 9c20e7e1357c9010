import json
import re

import jsonschema
import pytest
import yaml
from support.project import REPOSITORY

from synthmt.config.editor_schema import build_editor_schema
from synthmt.config.loading import merge_mappings
from synthmt.config.presets import PRESETS, resolve_architecture
from synthmt.config.settings import Architecture
from synthmt.errors import SynthmtError
from synthmt.plan.graph import Plan
from synthmt.workflow.compiler import Compiler

TEXT = """\
name: 2027
corpora:
  train: {no: train.pt, pt-BR: train.zh}
  dev: {no: dev.pt, pt-BR: dev.zh}
  test:
    news: {no: test.pt, pt-BR: test.zh}
  mono:
    no: mono.pt
experiments:
  - {method: synthetic-source, direction: pt-BR-no, ratios: [1:1, 1:3, "1:6", 2, 1:0.5, all, 1:30]}
training: {learning_rate: 2e-4}
recipes:
"""


COMMAND = {"llm": {"type": "command", "direction": "zh-pt", "command": ["cat"]}}
PROVIDED_PAIRS = {"synthetic": {"web": {"original": "zh", "pt": "mono.pt", "zh": "mono.zh"}}}


def load_text(project, text):
    (project.directory / "study.yaml").write_bytes(
        text if isinstance(text, bytes) else text.encode()
    )
    return project.load()


def test_load_study_reads_ratios_and_language_codes_as_written(project):
    study = load_text(project, TEXT)
    ratios = [str(ratio) for ratio in study.experiments[0].ratios]
    assert ratios == ["1:1", "1:3", "1:6", "1:2", "1:0.5", "all", "1:30"]
    assert study.name == "2027"
    assert study.training.learning_rate == 0.0002
    assert Plan(study).systems[0].arm.direction == ("pt-BR", "no")


@pytest.mark.parametrize(
    "saved",
    [TEXT.replace("\n", "\r\n").encode(), TEXT.encode("utf-8-sig"), f"---\n{TEXT}\n\n".encode()],
)
def test_load_study_ignores_how_the_file_was_saved(project, saved):
    assert load_text(project, saved) == load_text(project, TEXT)


def build_change(**keys):
    return {
        "experiments": [{"method": "synthetic-source", "direction": "pt-zh", "ratios": [1]} | keys]
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trainnig": {}}, "unknown key `trainnig`: did you mean `training`"),
        (
            {"training": {"patiense": 1}},
            "training: unknown key `patiense`: did you mean `patience`",
        ),
        ({"training": {"patience": "soon"}}, "training.patience: should be a valid integer"),
        ({"model": "huge"}, "model.preset: should be 'auto', 'tiny'"),
        ({"corpora": {"dev": {"zh": "gone.zh"}}}, "corpora.dev.zh: cannot read the file gone.zh"),
        ({"corpora": {"mono": {"en": "mono.pt"}}}, "`mono.en` is not one of the languages"),
        ({"corpora": {"test": {"pt": "test.pt", "zh": "test.zh"}}}, "each test set needs a name"),
        ({"corpora": {"test": {"b": {"pt": "test.pt"}}}}, "`test.b` lacks `zh`"),
        ({"corpora": {"train": {"pt": {"path": "train.pt", "sample": 5}}}}, "monolingual text"),
        ({"corpora": {"mono": {"pt": {"path": "mono.pt", "lines": "9-3"}}}}, "not a range"),
        ({"name": "../elsewhere"}, "cannot name a directory"),
        ({"name": ".."}, "cannot name a directory"),
        ({"seeds": [0]}, "seeds[1]: should be greater than or equal to 1"),
        ({"segmenters": {"pt": "jieba"}}, "jieba is for Chinese"),
        ({"recipes": {"mix": {"upsample": 2}}}, "built in"),
        ({"recipes": {"r": {"regime": "pretrain", "upsample": 2}}}, "never mixes"),
        ({"recipes": {"r": {"first_stage": {"patience": 2}}}}, "trains one stage"),
        ({"recipes": {"r": {"parent": "opus"}}}, "not under `pretrained`"),
        ({"trainer": "torch", "model": {"preset": "lstm"}}, "does not support `model: lstm`"),
        ({"metrics": ["comet"]}, "metrics[1]: should be 'bleu', 'chrf', 'chrf++' or 'ter'"),
        (build_change(direction="pt-en"), "`pt-en` has no corpus"),
        (build_change(method="synthetic-sorce"), "did you mean `synthetic-source`"),
        (build_change(recipes=["taged"]), "did you mean `tagged`"),
        (build_change(ratios=["3:1"]), "experiments[1].ratios[1]: `3:1` is not a ratio"),
        (build_change(ratios=[]), "needs `ratios`"),
        (build_change(method="baseline"), "baseline takes no `ratios`"),
        (build_change(method="back-translation"), "write `method: synthetic-source`"),
        (build_change(method="Forward translation"), "write `method: synthetic-target`"),
        ({"seeds": 3}, "write [1, 2, 3] for 3 replicates, or [3] for that seed alone"),
        ({"recipes": {"with <BT>": {}}}, "write `with BT`"),
        ({"primary_metric": "ter"}, "add `metrics: [ter]`"),
        ({"variants": {"default": {}}}, "the study's own settings"),
        (build_change(variants=["wide"]), "unknown variant `wide`"),
        ({"recipes": {"r": {"pool": "web"}}}, "`web` is not under `corpora.pools`"),
        ({"recipes": {"r": {"filters": {"scorer": {"command": ["x"]}}}}}, "or `min_score`"),
        ({"pretrained": COMMAND, "recipes": {"r": {"parent": "llm"}}}, "has no weights"),
        (
            {"pretrained": COMMAND, "recipes": {"r": {"generator": "llm", "search": "sampling"}}},
            "cannot be applied to the command `llm`",
        ),
        (
            build_change(method="synthetic-target", recipes=["r"])
            | {"corpora": PROVIDED_PAIRS, "recipes": {"r": {"synthetic": "web"}}},
            "whose original side is zh, but synthetic-target needs original pt",
        ),
        (build_change(method="external", ratios=[]), "external needs `system`"),
        (build_change(method="external", ratios=[], system="x"), "has no `translations`"),
        (
            build_change(method="external", ratios=[], system="x", translations={"new": "test.zh"}),
            "did you mean `news`",
        ),
        (
            build_change(method="external", ratios=[], system="llm") | {"pretrained": COMMAND},
            "translates zh-pt, not pt-zh",
        ),
        (build_change(rounds=2), "takes no `rounds`"),
        (build_change(backward="mix"), "takes no `backward`"),
        (
            build_change(method="bootstrap", recipes=["n"])
            | {"recipes": {"n": {"search": "noised-beam"}}},
            "only where the source side is synthetic",
        ),
    ],
)
def test_load_study_gives_a_mistake_a_message_with_the_key_and_the_fix(project, change, message):
    with pytest.raises(SynthmtError) as error:
        Compiler(Plan(project.configure(**change).load()))
    assert message in str(error.value)
    assert len(str(error.value).splitlines()) <= 2


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT + "name: again\n", "line 13: `name` is given twice"),
        (TEXT.replace("  dev", "\tdev"), "line 4"),
        ("name: caf\xe9".encode("latin-1"), "not UTF-8"),
        ("", "must hold the keys"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "aliases"),
        ("#" * 1_000_001, "limit"),
    ],
    ids=range(7),
)
def test_load_study_refuses_unreadable_files(project, text, message):
    with pytest.raises(SynthmtError, match=message):
        load_text(project, text)


@pytest.mark.parametrize(
    ("pair_count", "preset"),
    [(39_999, "tiny"), (40_000, "small"), (499_999, "small"), (500_000, "base")],
)
def test_auto_follows_the_authentic_count_and_keeps_overrides(pair_count, preset):
    _, model = resolve_architecture(Architecture(dropout=0.15), pair_count)
    expected = PRESETS[preset].architecture
    assert (model.preset, model.ffn_width, model.dropout) == (preset, expected.ffn_width, 0.15)


def test_editor_schema_is_current():
    assert (REPOSITORY / "config/schema.json").read_text() == build_editor_schema(), "make schema"


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("config/*.yaml")), ids=lambda p: p.name)
def test_editor_schema_accepts_each_shipped_study_and_refuses_a_typo(path):
    schema = json.loads((REPOSITORY / "config/schema.json").read_text())
    # An editor reads YAML 1.2, in which 1:3 is text.
    study = yaml.safe_load(re.sub(r"\b1:(\d)", r"\1", path.read_text()))
    if match := re.search(rf"--configfile (\S+) config/{path.name}", path.read_text()):
        base_text = re.sub(r"\b1:(\d)", r"\1", (REPOSITORY / match[1]).read_text())
        study = merge_mappings(yaml.safe_load(base_text), study)
    jsonschema.validate(study, schema)
    with pytest.raises(jsonschema.ValidationError, match="sedes"):
        jsonschema.validate(study | {"sedes": [1]}, schema)
