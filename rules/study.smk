# Loads the study and includes the rules of each stage.
#
# There is no configfile directive: Snakemake would merge a user's study into the demo, and its
# YAML loader reads the ratio 1:3 as 63.

from snakemake.utils import min_version

from synthmt.backends.registry import BACKENDS, list_model_files
from synthmt.config.huggingface import HUGGINGFACE
from synthmt.storage.manifests import DEFAULT_BACKEND, MANIFEST
from synthmt.workflow.compiler import SCORE_FILES
from synthmt.workflow.run import StudyRun
from synthmt.workflow.snakemake_adapter import SnakemakeAdapter

min_version("9.27")

study = StudyRun(SnakemakeAdapter(workflow, logger), ancient)
ROOT = str(study.layout.root)
RESULTS = [f"{ROOT}/{name}" for name in ("scores.tsv", "summary.md", "report.html")]
MODEL_ENVIRONMENT = f"../envs/{study.select_model_environment()}.yaml"


include: "corpora.smk"
include: "train.smk"
include: "translate.smk"
include: "evaluate.smk"
include: "report.smk"
include: "prune.smk"


onstart:
    study.start()


onerror:
    study.fail()


onsuccess:
    study.finish()
