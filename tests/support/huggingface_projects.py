"""A study in which a Hugging Face model learns to copy its input."""

import itertools
import random

from support.huggingface_models import LETTERS, save_model
from support.project import Project, write_lines
from synthmt.backends.registry import load_translator
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.sources import ContentChecks

TUNED = "variants/tuned/en-de/baseline/seed-1"
SIZES = {"train": 400, "dev": 20, "test": 20, "mono": 100}
COPY_TRAINING = {
    "schedule_updates": 100,
    "optimizer": "muon",
    "learning_rate": 0.02,
    "warmup": 10,
    "label_smoothing": 0,
    "batch_size": 200,
}


def create_copy_project(directory, family, target="de", **variant):
    """Return a project whose target text is its source text, with the variant `tuned`."""
    project = Project(directory)
    # Letters in alphabetical order are learnt in a few updates.
    sentences = [" ".join(letters) for letters in itertools.combinations(LETTERS, 5)]
    random.Random(1).shuffle(sentences)
    lines = iter(sentences)
    for part, size in SIZES.items():
        write_lines(directory / f"{part}.txt", [next(lines) for _ in range(size)])
    sides = {part: {"en": f"{part}.txt", target: f"{part}.txt"} for part in SIZES}
    save_model(family, directory / "base", weight_std=0.15)
    project.study = {}
    return project.configure(
        name="study",
        corpora=sides | {"test": {"copy": sides["test"]}},
        cleaning={"checks": dict.fromkeys(ContentChecks.model_fields, False)},
        pretrained={"base": {"type": "huggingface", "model": "base"}},
        variants={"tuned": {"parent": "base", **variant}},
        training=COPY_TRAINING,
        experiments=[{"method": "baseline", "direction": f"en-{target}", "variants": ["tuned"]}],
        decoding={"beam": 1, "shards": 1, "precision": "float32"},
        compute={"device": "cpu"},
    )


def get_weights_path(project, path=TUNED):
    return project.results / "models" / path / "model.safetensors"


def translate_lines(path, lines):
    translator = load_translator(path, TranslatorOptions(precision="float32"))
    return [result.text for result in translator.translate(lines)]
