"""Snakemake's rules for Hugging Face models. The jobs themselves are tested in one process."""

import re
from collections import Counter

MODEL_RULE = re.compile(r"rule (train|fine_tune|import_huggingface):\n(?:    .*\n)*?    wildcards")


def test_nllb_study_imports_both_directions_and_only_fine_tunes(project):
    output = project.plan_shipped_study("--configfile", "config/mafand-nllb.yaml")
    # Two baselines, and at each of two ratios one mixed model and two stages.
    assert Counter(MODEL_RULE.findall(output)) == {"import_huggingface": 2, "fine_tune": 8}
    assert "models/variants/nllb-lora/ha-en/baseline/seed-1/model.safetensors" in output
