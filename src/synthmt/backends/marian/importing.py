"""Reading a Marian model that was trained elsewhere, such as one of OPUS-MT."""

import re
from dataclasses import replace
from pathlib import Path

import yaml

from synthmt.backends.marian.checkpoint import Checkpoint
from synthmt.backends.marian.model import TrainedModel
from synthmt.backends.marian.options import parse_architecture
from synthmt.backends.marian.vocabulary_update import update_vocabulary
from synthmt.config.settings import PretrainedMarian
from synthmt.config.values import Direction
from synthmt.errors import SynthmtError, suggest_choice
from synthmt.text.vocabulary import Vocabulary

SPECIAL_TOKENS = {"</s>", "<unk>"}
LANGUAGE_LABEL = re.compile(r">>\w[\w-]*<<")
# Marian reads a vocabulary with any other suffix as one token a line.
YAML_SUFFIXES = (".yml", ".yaml", ".json")
# Characters that Marian accepts in a token, and that PyYAML rejects or reads as line breaks.
YAML_UNSAFE_CHARACTER = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
)
PRIVATE_USE_CODE_POINTS = range(0x100000, 0x10FFFE)


def load_pretrained_model(pretrained: PretrainedMarian, direction: Direction) -> TrainedModel:
    """Return `pretrained` with its embeddings in the id order of its SentencePiece models.

    Raises SynthmtError if its architecture is unsupported, or its files do not match.
    """
    checkpoint = Checkpoint.load(pretrained.model)
    parse_architecture(checkpoint.options)
    source = _load_subwords(direction.source, pretrained.subwords[0])
    target = _load_subwords(direction.target, pretrained.subwords[-1])
    old_tokens = (source.pieces, target.pieces)
    if pretrained.vocabulary:
        token_lists = [read_vocabulary_tokens(path) for path in pretrained.vocabulary]
        old_tokens = (token_lists[0], token_lists[-1])
    sizes = [len(tokens) for tokens in old_tokens]
    if sizes != checkpoint.options["dim-vocabs"]:
        raise SynthmtError(
            f"{pretrained.model} has vocabularies of {checkpoint.options['dim-vocabs']} entries, "
            f"but its files have {sizes}: check `subwords`, and give `vocabulary` if the model "
            "has .yml or .vocab files"
        )
    prefix = _parse_prefix(pretrained, old_tokens[0])
    source = _add_control_symbols(source, [token for token in prefix if token not in source.ids])
    new_tokens = (source.pieces, target.pieces)
    checkpoint = update_vocabulary(checkpoint, old_tokens, new_tokens, seed=1)
    return TrainedModel(checkpoint, source, target, prefix)


def read_vocabulary_tokens(path: Path) -> list[str]:
    """Return the tokens of the Marian vocabulary at `path`, in id order."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
        if path.suffix in YAML_SUFFIXES:
            tokens = _parse_yaml_vocabulary(text)
        else:
            tokens = [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
    except (yaml.YAMLError, TypeError, ValueError):
        tokens = []
    if not SPECIAL_TOKENS.issubset(tokens):
        raise SynthmtError(
            f"{path} is not a Marian vocabulary: expected UTF-8 with </s> and <unk>, as `token: "
            f"id` lines in a {', '.join(YAML_SUFFIXES)} file, or one token a line in any other"
        )
    return tokens


def _parse_yaml_vocabulary(text: str) -> list[str]:
    """Unsafe characters pass through the parser as private-use characters that `text` lacks."""
    used_code_points = set(map(ord, text))
    placeholders = (point for point in PRIVATE_USE_CODE_POINTS if point not in used_code_points)
    unsafe_code_points = set(map(ord, YAML_UNSAFE_CHARACTER.findall(text)))
    encoding = dict(zip(unsafe_code_points, placeholders, strict=False))
    decoding = {placeholder: point for point, placeholder in encoding.items()}
    # BaseLoader keeps tokens such as `null` and `no` as text.
    ids = yaml.load(text.translate(encoding), yaml.BaseLoader)
    return [token.translate(decoding) for token in sorted(ids, key=lambda token: int(ids[token]))]


def _load_subwords(language_code: str, path: Path) -> Vocabulary:
    vocabulary = Vocabulary(language_code, "none", False, path.read_bytes())
    try:
        is_valid = SPECIAL_TOKENS.issubset(vocabulary.ids)
    except RuntimeError:
        is_valid = False
    if not is_valid:
        raise SynthmtError(f"{path} is not a SentencePiece model with </s> and <unk>")
    return vocabulary


def _parse_prefix(pretrained: PretrainedMarian, source_tokens: list[str]) -> tuple[str, ...]:
    labels = [token for token in source_tokens if LANGUAGE_LABEL.fullmatch(token)]
    prefix = tuple(pretrained.prefix.split())
    for token in prefix:
        if token not in source_tokens:
            raise SynthmtError(
                f"`prefix` has `{token}`, which is not in the source vocabulary of "
                f"{pretrained.model}: {suggest_choice(token, labels)}"
            )
    if labels and set(labels).isdisjoint(prefix):
        raise SynthmtError(
            f"{pretrained.model} selects its target language by a label: set `prefix`, in "
            f"quotes, to one of {', '.join(labels)}"
        )
    return prefix


def _add_control_symbols(vocabulary: Vocabulary, symbols: list[str]) -> Vocabulary:
    """Return `vocabulary` with an id for each of `symbols`; no input text encodes to those ids."""
    if not symbols:
        return vocabulary
    from sentencepiece import sentencepiece_model_pb2

    model = sentencepiece_model_pb2.ModelProto.FromString(vocabulary.subwords)  # type: ignore[attr-defined]
    for symbol in dict.fromkeys(symbols):
        model.pieces.add(piece=symbol, type="CONTROL")
    return replace(vocabulary, subwords=model.SerializeToString())
