"""Minute Hugging Face models of each family, with random weights and real tokenizer classes."""

import io
import json
from functools import cache

import sentencepiece
import torch
import transformers

from synthmt.backends.huggingface.checkpoint import Checkpoint
from synthmt.backends.huggingface.importing import create_record
from synthmt.backends.huggingface.vocabulary import load_vocabularies
from synthmt.config.huggingface import PretrainedHuggingFace
from synthmt.config.values import Direction
from synthmt.languages import get_language

LETTERS = "abcdefghijkl"
FAIRSEQ_SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]
PIECES = ["▁", *LETTERS, *(f"▁{letter}" for letter in LETTERS)]
SCORED_PIECES = [(piece, -2.0) for piece in PIECES]
BART_SIZES = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
    "max_position_embeddings": 64,
    "scale_embedding": True,
    "dropout": 0.0,
    "attention_dropout": 0.0,
}
T5_SIZES = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 2}
FAMILIES = ("nllb", "m2m100", "mbart50", "mbart25", "madlad", "opus", "t5")


def save_model(family, directory, weight_std):
    """Write a model of `family` to `directory`, whose matrices have the deviation `weight_std`."""
    directory.mkdir(parents=True)
    tokenizer, config = _create_tokenizer_and_config(family, directory)
    torch.manual_seed(1)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if family == "madlad":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 6)
    for name, parameter in model.named_parameters():
        if parameter.ndim == 2 and "embed_positions" not in name:
            parameter.data.normal_(std=weight_std)
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def import_model(directory, direction="en-de", **keys):
    """Return the checkpoint, both vocabularies and the problems of the model in `directory`."""
    pretrained = PretrainedHuggingFace(
        type="huggingface", model=str(directory), direction=direction, **keys
    )
    codes = Direction(*direction.split("-"))
    languages = {code: get_language(code) for code in codes}
    record, problems = create_record(pretrained, directory, codes, languages)
    return Checkpoint(record), load_vocabularies(directory, record), problems


def _create_tokenizer_and_config(family, directory):
    if family in ("nllb", "m2m100"):
        vocabulary = {token: i for i, token in enumerate(FAIRSEQ_SPECIAL_TOKENS + PIECES)}
        if family == "nllb":
            merges = [("▁", letter) for letter in LETTERS]
            tokenizer = transformers.NllbTokenizer(vocabulary, merges)
            size = len(tokenizer) + 2
        else:
            files = _write_sentencepiece_files(directory, vocabulary)
            tokenizer = transformers.M2M100Tokenizer(*files)
            size = len(vocabulary) + 108  # The languages, and fairseq's unused entries.
        layerdrop = {"encoder_layerdrop": 0.5, "decoder_layerdrop": 0.5}
        return tokenizer, transformers.M2M100Config(vocab_size=size, **BART_SIZES, **layerdrop)
    if family.startswith("mbart"):
        if family == "mbart50":
            specials = [(token, 0.0) for token in ("<unk>", "<s>", "</s>")]
            tokenizer = transformers.MBart50Tokenizer(specials + SCORED_PIECES)
        else:
            specials = [(token, 0.0) for token in FAIRSEQ_SPECIAL_TOKENS]
            tokenizer = transformers.MBartTokenizer(specials + SCORED_PIECES)
        return tokenizer, transformers.MBartConfig(vocab_size=len(tokenizer), **BART_SIZES)
    if family == "opus":
        tokens = ["</s>", "<unk>", ">>deu<<", ">>pt_BR<<", ">>pt_PT<<", *PIECES, "<pad>"]
        vocabulary_file, subwords_file = _write_sentencepiece_files(
            directory, {token: i for i, token in enumerate(tokens)}
        )
        tokenizer = transformers.MarianTokenizer(subwords_file, subwords_file, vocabulary_file)
        pad_ids = dict.fromkeys(("pad_token_id", "decoder_start_token_id"), len(tokens) - 1)
        config = transformers.MarianConfig(
            vocab_size=len(tokens), activation_function="swish", **pad_ids, **BART_SIZES
        )
        return tokenizer, config
    labels = ["<2de>", "<2en>", "<2zh>", "<2zh_Hant>"] if family == "madlad" else []
    specials = [(token, 0.0) for token in ("<pad>", "</s>", "<unk>", *labels)]
    tokenizer = transformers.T5Tokenizer(specials + SCORED_PIECES, extra_ids=0)
    untied = {"tie_word_embeddings": False, "feed_forward_proj": "gated-gelu"}
    # CTranslate2 has no LongT5.
    config_class = transformers.LongT5Config if family == "longt5" else transformers.T5Config
    config = config_class(
        vocab_size=len(tokenizer) + 3,
        decoder_start_token_id=0,
        dropout_rate=0.0,
        **T5_SIZES,
        **(untied if family == "madlad" else {}),
    )
    return tokenizer, config


def _write_sentencepiece_files(directory, vocabulary):
    """Return the paths of a JSON file with `vocabulary`, and of a SentencePiece model."""
    paths = [directory.with_name(f"{directory.name}.{suffix}") for suffix in ("json", "spm")]
    paths[0].write_text(json.dumps(vocabulary))
    paths[1].write_bytes(_train_sentencepiece())
    return [str(path) for path in paths]


@cache
def _train_sentencepiece():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(LETTERS)] * 10),
        model_writer=model,
        model_type="bpe",
        vocab_size=len(PIECES) + 3,
        minloglevel=2,
    )
    return model.getvalue()
