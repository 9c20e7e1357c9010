import json

import pytest
from support.project import read_lines, write_lines

from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.marian.vocabulary_update import update_vocabulary
from synthmt.backends.registry import load_translator
from synthmt.backends.translator import TranslatorOptions
from synthmt.errors import SynthmtError

ARM = "pt-zh/synthetic-target/1-1/{}/round-1/seed-1"
IMPORTED = "pt-zh/pretrained/own"


def write_foreign_model(project, rename_token=None):
    """Write the baseline as Marian leaves a model, with ids in the order of a .yml vocabulary."""
    model = TrainedModel.load(project.get_model_path())
    pieces = model.source.pieces
    tokens = pieces[:2] + pieces[:1:-1]
    checkpoint = update_vocabulary(model.checkpoint, (pieces, pieces), (tokens, tokens), 1)
    checkpoint.save(project.directory / "own.npz")
    (project.directory / "own.spm").write_bytes(model.source.subwords)
    tokens = [(rename_token or {}).get(token, token) for token in tokens]
    rows = (f"{json.dumps(token, ensure_ascii=False)}: {i}" for i, token in enumerate(tokens))
    write_lines(project.directory / "own.yml", rows)
    write_lines(project.directory / "own.vocab", tokens)


@pytest.fixture
def foreign(project):
    project.configure(subwords={"shared": True}).train()
    write_foreign_model(project)
    own = {"direction": "pt-zh", "model": "own.npz", "subwords": "own.spm", "vocabulary": "own.yml"}
    experiment = {"method": "synthetic-target", "direction": "pt-zh", "ratios": [1]}
    return project.configure(
        pretrained={"own": own},
        recipes={"generator": {"generator": "own"}, "parent": {"parent": "own"}},
        experiments=[experiment | {"recipes": ["generator", "parent"]}],
    )


def test_imported_generator_writes_the_same_pairs_as_its_original(foreign):
    foreign.configure(pretrained={"own": {"vocabulary": "own.vocab"}})
    actual, expected = (foreign.train(ARM.format(name))["data"][1] for name in ("generator", "mix"))
    assert "/pretrained/own/" in actual["synthetic"]
    assert actual["sha256"] == expected["sha256"]


def test_imported_parent_sets_the_architecture_and_preset_unless_capped(foreign):
    parent_bleu = foreign.read_manifest()["dev_bleu"]
    foreign.configure(model={"preset": "small", "width": 24})
    del foreign.study["training"]["learning_rate"]
    child = foreign.configure(trainer="torch").train(ARM.format("parent"))
    assert child["curve"][0] == [0, parent_bleu]
    assert (child["architecture"]["preset"], child["architecture"]["width"]) == ("tiny", 16)
    assert child["training"]["learning_rate"] == 0.001
    capped = foreign.configure(training={"preset": "capped"}).train(ARM.format("parent"))
    assert capped["architecture"]["preset"] == "small"
    assert capped["training"]["learning_rate"] == 0.0003


def test_check_job_rejects_a_vocabulary_of_another_size(foreign):
    write_lines(foreign.directory / "own.yml", ["</s>: 0", "<unk>: 1"])
    with pytest.raises(SynthmtError, match=r"pretrained\.own: own\.npz has vocabularies of"):
        foreign.run_jobs("check")


def test_language_label_is_required_and_precedes_every_input(foreign):
    # A label with the embedding of a word must translate as that word at the start of the line.
    original = TrainedModel.load(foreign.get_model_path())
    word = next(piece for piece in original.source.pieces if piece[0] == "▁" and len(piece) > 4)
    write_foreign_model(foreign, {word: ">>cmn_Hans<<", "<SYN>": ">>yue<<"})
    with pytest.raises(
        SynthmtError, match="set `prefix`, in quotes, to one of >>cmn_Hans<<, >>yue"
    ):
        foreign.run_jobs(f"models/{IMPORTED}")
    foreign.configure(pretrained={"own": {"prefix": ">>cmn_hans<<"}})
    with pytest.raises(SynthmtError, match="did you mean `>>cmn_Hans<<`"):
        foreign.run_jobs(f"models/{IMPORTED}")

    foreign.configure(pretrained={"own": {"prefix": ">>cmn_Hans<<"}}).run_jobs(f"models/{IMPORTED}")
    lines = [line for line in read_lines(foreign.directory / "test.pt") if word[1:] not in line]

    def compute_scores(path, sources):
        translator = load_translator(path, TranslatorOptions(precision="float32"))
        return [translation.score for translation in translator.translate(sources)]

    scores = compute_scores(foreign.get_model_path(IMPORTED), lines)
    with_word = [f"{word[1:]} {line}" for line in lines]
    assert scores == pytest.approx(compute_scores(foreign.get_model_path(), with_word), abs=1e-3)
    assert scores != pytest.approx(compute_scores(foreign.get_model_path(), lines), abs=1e-3)
