"""The `check` job: every error in a study that can be found before any training."""

from collections.abc import Callable, Sequence
from functools import partial

from synthmt.backends.command import require_runnable
from synthmt.backends.registry import load_backend
from synthmt.config.values import Direction
from synthmt.corpora.metadata import CorpusMetadata
from synthmt.errors import SynthmtError
from synthmt.evaluation.metrics import require_perfect_score_reachable
from synthmt.jobs.context import JobContext
from synthmt.jobs.specs import CheckSpec
from synthmt.storage.files import read_json, write_text
from synthmt.storage.manifests import load_model_manifest
from synthmt.synthesis.line_ranges import require_enough_text
from synthmt.text.vocabulary import Vocabulary
from synthmt.training.preparing import get_or_build_vocabularies
from synthmt.training.settings import Tokenization
from synthmt.training.trainer import load_trainer


def run_job(spec: CheckSpec, context: JobContext) -> None:
    """Raise SynthmtError for the first problem of `spec`, or write the file that trainings need."""
    metadata = CorpusMetadata.load(spec.layout)
    require_enough_text(spec.layout)
    _check_external_systems(spec)
    for trainer in spec.trainers:
        load_trainer(trainer).require_available(context.compute)
    for settings in spec.settings:
        paths = {
            code: [spec.layout.get_corpus_path(settings.authentic_part, code)]
            for code in spec.languages
        }
        # This also stores the subwords, so that no training holds a GPU while they are learnt.
        vocabularies = get_or_build_vocabularies(
            Tokenization.resolve(settings, metadata), paths, context.store, context.threads
        )
        for vocabulary in vocabularies.values():
            _check_references(spec, vocabulary)
    write_text(spec.layout.checked, "")


def _check_external_systems(spec: CheckSpec) -> None:
    for directory in spec.translating_imports:
        if reason := load_model_manifest(directory).untranslatable_reason:
            raise SynthmtError(
                f"pretrained.{directory.name}: {reason}. As it is, it can only be fine-tuned, as "
                "a variant's `parent`"
            )
    forward = Direction(*spec.languages)
    directions = {str(direction): direction for direction in (forward, forward.reversed())}
    checks: dict[str, Callable[[], object]] = {
        key: partial(require_runnable, command) for key, command in spec.programs.items()
    }
    for name, pretrained in spec.pretrained.items():
        check_pretrained = load_backend(pretrained.type).check_pretrained
        checks[f"pretrained.{name}"] = partial(
            check_pretrained, pretrained, directions[str(pretrained.direction)]
        )
    for key, check in checks.items():
        try:
            check()
        except SynthmtError as error:
            raise SynthmtError(f"{key}: {error}") from None


def _check_references(spec: CheckSpec, vocabulary: Vocabulary) -> None:
    def encode_and_decode(lines: Sequence[str]) -> list[str]:
        return vocabulary.decode(vocabulary.encode(lines))

    code = vocabulary.language
    for part in spec.evaluation_parts:
        references = read_json(spec.layout.get_references_path(part, code))
        key = f"corpora.{part.replace('/', '.')}"
        require_perfect_score_reachable(
            code, vocabulary.lowercase, references, encode_and_decode, key
        )
