"""Luong LSTMs, stored in the same .npz container as Marian's models and decoded by PyTorch."""

from functools import partial
from pathlib import Path

from synthmt.backends.interface import Backend, ExportDetails
from synthmt.backends.luong.config import LuongConfig
from synthmt.backends.marian.backend import MarianCheckpointFormat
from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.registry import get_backend_spec
from synthmt.backends.subword_translator import SubwordTranslator
from synthmt.backends.translator import Translator, TranslatorOptions
from synthmt.errors import SynthmtError
from synthmt.text.vocabulary import Vocabulary

WEIGHTS_FILE = get_backend_spec("luong").get_weights_file()
USAGE = """\
Neither CTranslate2 nor Marian reads this model, so it needs synthmt with its `torch` extra. In
Python, from this directory:

```python
from pathlib import Path

from synthmt.backends.registry import load_translator
from synthmt.backends.translator import TranslatorOptions
from synthmt.config.settings import Search

translator = load_translator(Path("."), TranslatorOptions(Search(beam={beam})))


def translate(line):
    return translator.translate([line])[0].text
```
"""


def create_translator(model: TrainedModel, options: TranslatorOptions) -> Translator:
    """Return a translator for the in-memory `model`; raise SynthmtError without PyTorch."""
    try:
        from synthmt.backends.luong.decoding import LuongDecoderState
        from synthmt.backends.luong.weights import load_model
        from synthmt.backends.torch.decoder import TorchDecoder, prepare_for_decoding
    except ModuleNotFoundError as error:
        raise SynthmtError(
            f"`model: luong` needs the package {error.name}: pip install 'synthmt[torch]'"
        ) from None
    module = load_model(model.checkpoint)
    device = prepare_for_decoding(module, options)
    decoder = TorchDecoder(
        partial(LuongDecoderState, module), model.source, model.target, options.search, device
    )
    return SubwordTranslator(
        decoder, model.source, model.target, (), options.store, options.device.threads
    )


class LuongCheckpointFormat(MarianCheckpointFormat):
    """Inherits averaging and vocabulary updates, which do not depend on the model's layers."""

    def create_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        model = TrainedModel(Checkpoint.load(path), self.source, self.target)
        return create_translator(model, options)


class LuongBackend(Backend):
    def load_translator(self, path: Path, options: TranslatorOptions) -> Translator:
        weights_path = path / WEIGHTS_FILE if path.is_dir() else path
        return create_translator(TrainedModel.load(weights_path), options)

    def create_checkpoint_format(
        self, source: Vocabulary, target: Vocabulary
    ) -> LuongCheckpointFormat:
        return LuongCheckpointFormat(source, target)

    def export_model(self, weights_path: Path, output_directory: Path, beam: int) -> ExportDetails:
        model = TrainedModel.load(weights_path)
        model.save(output_directory / WEIGHTS_FILE)
        config = LuongConfig.from_options(model.checkpoint.options)
        description = (
            f"An LSTM with Luong's attention, of width {config.width} with "
            f"{config.layer_count}+{config.layer_count} layers"
        )
        records = model.checkpoint.vocabulary_records
        return ExportDetails(description, USAGE.format(beam=beam), records)
