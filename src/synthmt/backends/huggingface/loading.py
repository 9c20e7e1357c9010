"""Loading a base's config, tokenizer and weights, without a network or the repository's code."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn

from synthmt.backends.huggingface.checkpoint import Checkpoint, ModelRecord
from synthmt.backends.registry import require_extra
from synthmt.config.huggingface import HUGGINGFACE, Lora
from synthmt.errors import SynthmtError
from synthmt.storage.files import read_json

OFFLINE: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
DROPOUT_KEYS = ("dropout", "dropout_rate")
# A skipped layer would make an update depend on more than the seeded generators.
LAYERDROP_KEYS = ("encoder_layerdrop", "decoder_layerdrop")

transformers.logging.disable_progress_bar()


@contextmanager
def convert_loading_errors(subject: str) -> Iterator[None]:
    """Raise SynthmtError, naming `subject`, for a file that transformers cannot load."""
    try:
        yield
    except (SynthmtError, MemoryError):
        raise
    except Exception as error:  # Each file format's parser has its own exception types.
        cause = " ".join(str(error).split())[:400]
        raise SynthmtError(
            f"transformers {transformers.__version__} cannot load {subject}: "
            f"{type(error).__name__}: {cause}"
        ) from None


def load_config(directory: Path) -> Any:
    """Return the config in `directory`; raise SynthmtError unless a stock class implements it."""
    with convert_loading_errors("config.json"):
        fields = read_json(directory / "config.json")
        model_type = fields.get("model_type")
        if model_type not in transformers.CONFIG_MAPPING or "auto_map" in fields:
            raise SynthmtError(
                f"model: its type `{model_type}` needs code from outside transformers "
                f"{transformers.__version__}, which synthmt never runs: use `type: command`"
            )
        config = transformers.AutoConfig.from_pretrained(directory, **OFFLINE)
    if type(config) not in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
        raise SynthmtError(
            f"model: its type `{model_type}` is not a text encoder-decoder: use `type: command`"
        )
    return config


def load_tokenizer(directory: Path) -> Any:
    """Return the tokenizer in `directory`."""
    with convert_loading_errors("the tokenizer"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **OFFLINE)
    # Without its files, transformers builds a tokenizer that knows only the special tokens.
    file_names = list(tokenizer.vocab_files_names.values())
    if file_names and not any((directory / name).exists() for name in file_names):
        raise SynthmtError(f"model: it has no tokenizer file, such as {file_names[-1]}")
    return tokenizer


def load_base_model(
    directory: Path, dropout: float | None = None, dtype: Any = torch.float32
) -> Any:
    """Return the model in `directory`, in evaluation mode. A `dropout` replaces its own."""
    config = load_config(directory)
    overrides = dict.fromkeys(LAYERDROP_KEYS, 0.0)
    if dropout is not None:
        overrides |= dict.fromkeys(DROPOUT_KEYS, dropout)
    config.update({key: value for key, value in overrides.items() if hasattr(config, key)})
    model_class = transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING[type(config)]
    with convert_loading_errors("the weights"):
        model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            directory,
            config=config,
            dtype=dtype,
            # Explicit, because a config can name an attention kernel to download from the Hub.
            attn_implementation="sdpa" if model_class._supports_sdpa else "eager",
            output_loading_info=True,
            **OFFLINE,
        )
    if missing_names := sorted(report["missing_keys"]):
        raise SynthmtError(
            f"model: its weights lack {len(missing_names)} tensors, such as {missing_names[0]}"
        )
    for module in model.modules():
        if "Sinusoidal" in type(module).__name__:  # `from_pretrained` may unfreeze the table.
            module.requires_grad_(False)
    return model


def load_model(base_directory: Path, checkpoint: Checkpoint, dropout: float | None = None) -> Any:
    """Return the base with the added tokens, adapter and weights of `checkpoint`, in float32.

    Exactly the parameters that a checkpoint holds have `requires_grad`.
    """
    model = load_base_model(base_directory, dropout)
    _append_embeddings(model, checkpoint.record)
    if checkpoint.record.lora:
        model = _add_adapter(model, checkpoint.record.lora)
    if checkpoint.weights:
        parameters = get_trainable_parameters(model)
        if differing_names := sorted(parameters.keys() ^ checkpoint.weights.keys()):
            raise SynthmtError(
                f"the model and its checkpoint differ in the parameter {differing_names[0]}: "
                "install the versions of transformers and peft that its manifest records"
            )
        for name, parameter in parameters.items():
            parameter.data = torch.from_numpy(checkpoint.weights[name])
    return model


def load_merged_model(base_directory: Path, checkpoint: Checkpoint) -> Any:
    """Return the result of `load_model` as a stock class, with any adapter added to its weights."""
    model = load_model(base_directory, checkpoint)
    return (model.merge_and_unload() if checkpoint.record.lora else model).eval()


def get_trainable_parameters(model: nn.Module) -> dict[str, nn.Parameter]:
    """Return the parameters of `model` that fine-tuning changes, by name."""
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def _add_adapter(model: Any, lora: Lora) -> Any:
    with require_extra(HUGGINGFACE):
        import peft

    config = peft.LoraConfig(
        r=lora.rank, lora_alpha=lora.resolved_alpha, target_modules="all-linear"
    )
    return peft.get_peft_model(model, config)


@torch.no_grad()
def _append_embeddings(model: Any, record: ModelRecord) -> None:
    """Give each added token of `record` a row, which depends only on the base and the token.

    A row is drawn from the distribution of the language tokens' rows, or else of all rows. So it
    needs no training, and no place in an adapter. transformers' own `resize_token_embeddings`
    would tie an output projection that was loaded untied, as MADLAD's is.
    """
    token_format, old_count = record.token_format, record.embedding_count
    if not token_format.added_tokens:
        return
    new_count = old_count + len(token_format.added_tokens)
    reference_rows = list(token_format.language_ids) or slice(None)
    for module in model.modules():
        if isinstance(module, nn.Embedding) and module.num_embeddings == old_count:
            module.num_embeddings = new_count
        elif module is model.get_output_embeddings() and module.out_features == old_count:
            module.out_features = new_count
        else:
            continue
        if len(module.weight) == old_count:  # A tied matrix grows only once.
            std, mean = torch.std_mean(module.weight[reference_rows], dim=0, correction=0)
            rows = [
                mean + std * _draw_noise(token, len(mean)) for token in token_format.added_tokens
            ]
            module.weight.data = torch.cat([module.weight, torch.stack(rows)])
    bias = getattr(model, "final_logits_bias", None)
    if bias is not None and bias.shape[1] == old_count:
        model.final_logits_bias = nn.functional.pad(bias, (0, new_count - old_count))
    sizes = ("vocab_size", "decoder_vocab_size")
    model.config.update({k: new_count for k in sizes if getattr(model.config, k, 0) == old_count})


def _draw_noise(token: str, width: int) -> torch.Tensor:
    return torch.randn(width, generator=torch.Generator().manual_seed(zlib.crc32(token.encode())))
