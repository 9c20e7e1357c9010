"""The training loop that all trainers share: resuming, validating, stopping and averaging."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from synthmt.backends.interface import CheckpointFormat
from synthmt.backends.registry import BackendSpec
from synthmt.backends.translator import Translator, TranslatorOptions
from synthmt.errors import SynthmtError
from synthmt.runtime.preemption import Interrupted
from synthmt.storage.files import recreate_directory, remove_directory
from synthmt.training import snapshots
from synthmt.training.history import ValidationResult
from synthmt.training.snapshots import Snapshot, SnapshotState
from synthmt.training.trainer import SavedState, Trainer, TrainingTask, create_divergence_error

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingLoop:
    trainer: Trainer
    task: TrainingTask
    work_directory: Path
    backend: BackendSpec
    checkpoint_format: CheckpointFormat
    translator_options: TranslatorOptions
    compute_dev_bleu: Callable[[Translator], float]

    def train_to_end(self, snapshot: Snapshot | None, parent_path: Path | None) -> Snapshot:
        """Train from `snapshot`, or else from the weights at `parent_path`; return the last one.

        Raises Interrupted, after saving, if a stop request ends the trainer first.
        """
        task = self.task
        first_update = snapshot.state.update if snapshot else 0
        if first_update:
            log.info("resuming from update %d", first_update)
        start_time = time.monotonic() - (snapshot.state.seconds if snapshot else 0)

        if parent_path and not snapshot:  # The parent is validated too: training may only harm it.
            weights_path = recreate_directory(task.save_directory) / self.backend.get_weights_file()
            self.checkpoint_format.adapt_parent(parent_path, weights_path, task.seed)
            snapshot = self._create_snapshot(
                self._move_saved_files(), SavedState(0, 0.0), None, start_time
            )
        if not (snapshot and snapshot.stop_reason):
            task = replace(task, start_directory=snapshot.directory if snapshot else None)
            with closing(self.trainer.train(task)) as saved_states:
                snapshot = self._commit_saved_states(saved_states, snapshot, start_time)
        log.debug("seconds by phase: %s", task.progress.timer)
        remove_directory(task.scratch_directory)
        if snapshot and snapshot.stop_reason:
            return snapshot
        update = snapshot.state.update if snapshot else 0
        if task.stop_request.out_of_time and update == first_update:
            raise SynthmtError(
                f"Slurm time limit reached at update {update} with no new checkpoint; increase "
                "`runtime` in slurm/config.yaml"
            )
        raise Interrupted(update, requeue=task.stop_request.out_of_time)

    def save_forms(self, snapshot: Snapshot, output_directory: Path) -> float:
        """Write the best and the averaged weights of `snapshot`; return the average's dev BLEU."""
        history = snapshot.history
        forms = {"best": [history.best.update], "average": history.list_averaged_updates()}
        for form, updates in forms.items():
            self.checkpoint_format.save_average(
                [snapshot.get_checkpoint_path(update) for update in updates],
                output_directory / self.backend.get_weights_file(form),
            )
        return self._validate_weights(output_directory / self.backend.get_weights_file("average"))

    def _commit_saved_states(
        self, saved_states: Iterator[SavedState], snapshot: Snapshot | None, start_time: float
    ) -> Snapshot | None:
        """Validate and commit `saved_states` until one ends the training; return the last snapshot.

        With `compute.experimental`, the torch trainer goes on meanwhile, and its updates past the
        end are discarded.
        """
        task, pending = self.task, None

        def stop_trainer_if_done(future: Future[Snapshot]) -> None:
            if future.exception() or future.result().stop_reason:
                task.stop_request.set()

        with ThreadPoolExecutor(1) as executor:
            for saved in saved_states:
                snapshot = pending.result() if pending else snapshot
                if snapshot and snapshot.stop_reason:
                    break
                if snapshot and saved.update <= snapshot.state.update:
                    continue
                arguments = (self._move_saved_files(), saved, snapshot, start_time)
                if self.translator_options.uses_torch_search and saved.translator is None:
                    pending = executor.submit(self._create_snapshot, *arguments)
                    pending.add_done_callback(stop_trainer_if_done)
                else:
                    snapshot = self._create_snapshot(*arguments)
                task.progress.timer.end_phase("validating")
                if snapshot and snapshot.stop_reason:
                    break
            snapshot = pending.result() if pending else snapshot
        task.progress.timer.end_phase("validating")
        return snapshot

    def _move_saved_files(self) -> Path:
        """Move the trainer's saved files to the draft of the next snapshot, and return it."""
        return self.task.save_directory.rename(recreate_directory(self.work_directory / "draft"))

    def _create_snapshot(
        self, directory: Path, saved: SavedState, previous: Snapshot | None, start_time: float
    ) -> Snapshot:
        training = self.task.training
        weights_path = directory / self.backend.get_weights_file()
        if not self.checkpoint_format.is_finite(weights_path):
            raise create_divergence_error(saved.update)
        results = previous.state.results if previous else ()
        is_last = saved.schedule_complete or training.reaches_cap(saved.update, saved.epochs)
        if is_last or saved.update % training.validate_every == 0:
            bleu = self._validate_weights(weights_path, saved.translator)
            results = (*results, ValidationResult(saved.update, bleu))
            self.task.progress.report_validation(results[-1])
        state = SnapshotState(
            update=saved.update,
            results=results,
            seconds=time.monotonic() - start_time,
            epochs=saved.epochs,
            schedule_complete=saved.schedule_complete,
        )
        draft = Snapshot(directory, state, training, self.backend)
        return snapshots.commit_snapshot(draft, previous)

    def _validate_weights(self, path: Path, translator: Translator | None = None) -> float:
        if translator is None:
            translator = self.checkpoint_format.create_translator(path, self.translator_options)
        return round(self.compute_dev_bleu(translator), 2)
