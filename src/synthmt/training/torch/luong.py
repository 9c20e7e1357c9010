"""What the torch trainer does differently for `model: luong`."""

from synthmt.backends.luong.backend import WEIGHTS_FILE
from synthmt.backends.luong.config import LuongConfig
from synthmt.backends.luong.model import LuongModel
from synthmt.backends.luong.weights import create_initial_model, load_model
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.training.trainer import TrainingTask

# The default of Keras, which OpenNMT-tf keeps for its recurrent models.
ADAM_BETA2 = 0.999


def create_model(task: TrainingTask) -> LuongModel:
    """Return the model in `task.start_directory`, or else a new one."""
    if task.start_directory:
        return load_model(Checkpoint.load(task.start_directory / WEIGHTS_FILE), task.dropout)
    config = LuongConfig.from_architecture(
        task.architecture, task.vocabulary_sizes, task.shared_vocabulary
    )
    return create_initial_model(config, task.seed, task.dropout)
