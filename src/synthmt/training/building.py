"""Building a model's store entry: vocabularies, prepared data, the training and its manifest."""

import gc
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from synthmt.backends.registry import get_backend_spec, load_backend
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search
from synthmt.runtime.devices import Device
from synthmt.runtime.gpu_support import select_device_beside_marian
from synthmt.runtime.logs import log_to_file
from synthmt.runtime.preemption import handle_stop_requests
from synthmt.storage.files import read_json, recreate_directory, write_json
from synthmt.storage.manifests import (
    MANIFEST,
    TrainedModelManifest,
    TrainingCorpus,
    get_package_versions,
)
from synthmt.storage.store import Store, commit_directory, has_valid_checksums
from synthmt.text.vocabulary import Vocabulary
from synthmt.training.curves import CurveWriter
from synthmt.training.data import TrainingData
from synthmt.training.inputs import TrainingInputs
from synthmt.training.loop import TrainingLoop
from synthmt.training.preparing import (
    CorpusEncoder,
    encode_corpus,
    get_or_build_vocabularies,
    locate_authentic_pairs,
    prepare_training_data,
)
from synthmt.training.progress import ProgressReporter
from synthmt.training.publishing import TRAINING_LOG, select_final_form
from synthmt.training.snapshots import Snapshot, load_latest_snapshot
from synthmt.training.trainer import TrainingTask, load_trainer
from synthmt.training.validation import DevSet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingEnvironment:
    """What a training needs that is no part of its store key."""

    store: Store
    thread_count: int
    acquire_device: Callable[[], AbstractContextManager[Device]]
    on_cluster: bool
    marian_program: str | None
    publish_progress: Callable[..., None]
    curves_path: Path
    event_directory: Path
    """For TensorBoard's event files."""


@dataclass(frozen=True)
class ModelBuilder:
    inputs: TrainingInputs
    environment: TrainingEnvironment

    def build_entry(self, output_directory: Path, work_directory: Path) -> None:
        """Train, resuming from `work_directory`, and write both forms and the manifest."""
        # Snakemake deletes a rule's log before each attempt; this one spans all attempts.
        with log_to_file(work_directory / TRAINING_LOG):
            self._train_model(output_directory, work_directory).save(output_directory / MANIFEST)
        with suppress(FileNotFoundError):  # The user deleted the log.
            (work_directory / TRAINING_LOG).rename(output_directory / TRAINING_LOG)
        # Reference cycles may keep the data memory-mapped, and NFS cannot delete an open file.
        gc.collect()

    def _train_model(self, output_directory: Path, work_directory: Path) -> TrainedModelManifest:
        inputs, environment, settings = self.inputs, self.environment, self.inputs.settings
        training, backend = settings.training, get_backend_spec(settings.backend)
        trainer = load_trainer(settings.trainer)
        trainer.preload_modules()
        source, target = self._get_vocabularies()
        pair_counts = self._prepare_data(work_directory, (source, target))
        dev_set = DevSet(
            inputs.dev_source_path, inputs.dev_references_path, target.language, target.lowercase
        )
        snapshot = load_latest_snapshot(work_directory, training, backend)
        resumed_update = snapshot.state.update if snapshot else None
        with (
            closing(
                CurveWriter(environment.curves_path, environment.event_directory, resumed_update)
            ) as curves,
            environment.acquire_device() as device,
            handle_stop_requests(environment.on_cluster) as stop_request,
        ):
            log.info("training with %s on %s", settings.trainer, device)
            task = TrainingTask(
                scratch_directory=recreate_directory(work_directory / "scratch"),
                data=TrainingData.open(work_directory / "data"),
                authentic_pairs=locate_authentic_pairs(inputs.corpora, pair_counts),
                source=source,
                target=target,
                architecture=settings.architecture,
                shared_vocabulary=bool(settings.tokenization.subwords.shared),
                dropout=settings.dropout,
                training=training,
                seed=inputs.seed,
                device=device,
                start_directory=None,
                stop_request=stop_request,
                progress=ProgressReporter(
                    training.max_updates, environment.publish_progress, curves
                ),
                marian_program=environment.marian_program,
                versions=get_package_versions(*backend.packages, "sacrebleu"),
            )
            validation_device = device
            if settings.trainer == "marian":
                validation_device = select_device_beside_marian(device)
            loop = TrainingLoop(
                trainer,
                task,
                work_directory,
                backend,
                load_backend(settings.backend).create_checkpoint_format(source, target),
                TranslatorOptions(
                    Search(beam=settings.beam),
                    validation_device,
                    settings.precision,
                    task.marian_program,
                    prefers_torch=settings.trainer == "torch",
                ),
                dev_set.compute_bleu,
            )
            snapshot = loop.train_to_end(snapshot, inputs.parent_path)
            average_bleu = loop.save_forms(snapshot, output_directory)
        manifest = self._create_manifest(task, snapshot, average_bleu, pair_counts)
        log.info(
            "done after %d updates (%s): dev BLEU %.2f (%s)",
            manifest.updates,
            manifest.stop_reason,
            manifest.dev_bleu,
            manifest.final_form,
        )
        return manifest

    def _get_vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        source_code, target_code = self.inputs.direction
        corpora = self.inputs.subword_corpora
        paths = {
            source_code: [corpus.source for corpus in corpora],
            target_code: [corpus.target for corpus in corpora],
        }
        store, thread_count = self.environment.store, self.environment.thread_count
        tokenization = self.inputs.settings.tokenization
        vocabularies = get_or_build_vocabularies(tokenization, paths, store, thread_count)
        return vocabularies[source_code], vocabularies[target_code]

    def _get_max_length(self, source: Vocabulary) -> int:
        return self.inputs.settings.training.max_length

    def _create_encoder(self) -> CorpusEncoder:
        store, thread_count = self.environment.store, self.environment.thread_count
        return partial(encode_corpus, store=store, worker_count=thread_count)

    def _prepare_data(
        self, work_directory: Path, vocabularies: tuple[Vocabulary, Vocabulary]
    ) -> list[dict[str, int]]:
        """Encode the corpora unless an earlier attempt did; return each one's pair counts."""
        data_directory = work_directory / "data"
        if not has_valid_checksums(data_directory):
            draft = recreate_directory(work_directory / "draft")
            max_length = self._get_max_length(vocabularies[0])
            counts = prepare_training_data(
                draft, self.inputs.corpora, vocabularies, max_length, self._create_encoder()
            )
            if dropped_count := sum(count["too_long"] for count in counts):
                log.info("pairs dropped for having over %d subwords: %d", max_length, dropped_count)
            write_json(draft / "counts.json", counts)
            commit_directory(draft, data_directory)
        return list(read_json(data_directory / "counts.json"))

    def _create_manifest(
        self,
        task: TrainingTask,
        snapshot: Snapshot,
        average_bleu: float,
        pair_counts: list[dict[str, int]],
    ) -> TrainedModelManifest:
        settings, history, state = self.inputs.settings, snapshot.history, snapshot.state
        fields = self.inputs.identity | settings.get_manifest_fields()
        fields["data"] = [
            TrainingCorpus.model_validate(corpus | counts)
            for corpus, counts in zip(fields["data"], pair_counts, strict=True)
        ]
        final_form, dev_bleu = select_final_form(task.training, *history.best, average_bleu)
        return TrainedModelManifest(
            **fields,
            backend=settings.backend,
            updates=state.update,
            epochs=None if state.epochs is None else round(state.epochs, 3),
            stop_reason=snapshot.stop_reason,
            truncated=history.is_truncated(snapshot.stop_reason),
            curve=history.results,
            best_update=history.best.update,
            averaged_updates=tuple(history.list_averaged_updates()),
            final_form=final_form,
            dev_bleu=dev_bleu,
            dev_bleu_best=history.best.bleu,
            dev_bleu_average=average_bleu,
            seconds=round(state.seconds, 1),
            vocabulary_sizes=task.vocabulary_sizes,
            device=str(task.device),
            versions=task.versions,
        )
