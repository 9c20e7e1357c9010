"""The torch trainer's update loop, for any model. A resumed training continues exactly."""

import logging
import math
from collections.abc import Callable, Generator
from pathlib import Path

from torch import Tensor

from synthmt.storage.files import recreate_directory
from synthmt.training.schedule import Schedule
from synthmt.training.torch.batches import count_epoch_batches
from synthmt.training.torch.state import restore_state, save_state
from synthmt.training.torch.train_step import TrainStep
from synthmt.training.trainer import SavedState, TrainingTask, create_divergence_error

log = logging.getLogger(__name__)

# Updates between two readings of the loss, by device type. A reading waits for a GPU.
LOSS_INTERVALS = {"cpu": 10, "cuda": 100}


def run_updates(
    task: TrainingTask,
    train_step: TrainStep,
    schedule: Schedule,
    save_weights: Callable[[dict[str, Tensor], Path], None],
    start_replica_update: Callable[[], None] = lambda: None,
) -> Generator[SavedState, None, None]:
    """Restore any saved state into `train_step`, and train as described in `Trainer.train`.

    `save_weights` receives the trainable parameters by name, in float32 on the CPU, and the
    directory to write the weights file to. `start_replica_update` is that of `start_replicas`.
    """
    training, parameters = task.training, train_step.parameters
    epoch_batch_count = count_epoch_batches(train_step.dataset, train_step.batch_sampler.config)
    if schedule.total_updates:
        task.progress.set_max_updates(schedule.total_updates)
    if task.start_directory:
        restore_state(train_step, task.start_directory)
    task.progress.timer.end_phase("starting")

    for pair_indices in train_step.batch_sampler:
        update = train_step.update_count + 1
        start_replica_update()
        loss = train_step.run_update(pair_indices, schedule.compute_learning_rate(update))
        reported_loss = None
        if update % LOSS_INTERVALS[train_step.device.type] == 0:
            reported_loss = float(loss)
            if not math.isfinite(reported_loss):
                raise create_divergence_error(update)
            log.debug("update %d: loss %.4f", update, reported_loss)
        task.progress.report_update(update, reported_loss)

        epochs = update / epoch_batch_count
        is_complete = update == schedule.total_updates
        is_capped = training.reaches_cap(update, epochs)
        is_last = is_complete or is_capped or task.stop_request.is_set()
        if is_last or update % training.validate_every == 0:
            float(loss)  # Waits for the GPU, so that queued updates do not count as saving.
            task.progress.timer.end_phase("training")
            directory = recreate_directory(task.save_directory)
            save_weights(parameters.split_by_name(parameters.master.cpu()), directory)
            save_state(train_step, directory)
            task.progress.timer.end_phase("saving")
            yield SavedState(update, epochs, schedule_complete=is_complete and not is_capped)
        if is_last:
            return
