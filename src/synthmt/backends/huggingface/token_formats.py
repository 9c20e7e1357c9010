"""How each model family is told its languages.

Family             Encoder input            Decoder prompt
NLLB               eng_Latn X </s>          </s> deu_Latn
M2M-100            __en__ X </s>            </s> __de__
mBART-50           en_XX X </s>             </s> de_DE
mBART-25           X </s> en_XX             de_DE
MADLAD             <2de> X </s>             the start token
OPUS-MT            [>>deu<<] X </s>         the start token
Any other          the tokenizer's format   the start token
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from synthmt.backends.huggingface.checkpoint import TokenFormat
from synthmt.backends.huggingface.language_codes import select_model_code
from synthmt.config.huggingface import PretrainedHuggingFace
from synthmt.config.values import Direction
from synthmt.errors import SynthmtError, suggest_choice
from synthmt.languages import Language, get_language, is_compatible

PROBE_TEXT = "a"


@dataclass(frozen=True)
class LanguageScheme:
    pattern: str
    """Matches a language token. Its group is the language's code."""
    template: str
    """Formats the token for a language that the model lacks, from its `iso` and `script`."""
    marks_source: bool
    """Whether each side has a token; otherwise the target's token precedes the source text."""


MBART_SCHEME = LanguageScheme(r"([a-z]{2,3})_[A-Z]{2}", "{iso}_XX", marks_source=True)
MADLAD_SCHEME = LanguageScheme(r"<2([a-z]{2,3}(?:_\w+)?)>", "<2{iso}_{script}>", False)
# By tokenizer class. MADLAD has T5's tokenizer, and is recognised by its tokens.
SCHEMES = {
    "NllbTokenizer": LanguageScheme(r"([a-z]{2,3}_[A-Z][a-z]{3})", "{iso}_{script}", True),
    "M2M100Tokenizer": LanguageScheme(r"__([a-z]{2,3})__", "__{iso}__", marks_source=True),
    "MBart50Tokenizer": MBART_SCHEME,
    "MBartTokenizer": MBART_SCHEME,
    "MarianTokenizer": LanguageScheme(r">>(\w+)<<", ">>{iso}_{script}<<", marks_source=False),
}


@dataclass
class TokenFormatBuilder:
    """Derives the `TokenFormat` of one direction from a model's tokenizer and generation config."""

    pretrained: PretrainedHuggingFace
    tokenizer: Any
    generation_config: Any
    embedding_count: int
    languages: Mapping[str, Language]
    """By the study's codes."""
    problems: list[str] = field(default_factory=list, init=False)
    """After `build_format`: why the model cannot translate until it is fine-tuned."""

    def __post_init__(self) -> None:
        self._class_name = type(self.tokenizer).__name__.removesuffix("Fast")
        self._scheme = SCHEMES.get(self._class_name, MADLAD_SCHEME)
        # M2M-100's tokenizer keeps its language tokens outside its vocabulary.
        self._ids = self.tokenizer.get_vocab() | getattr(self.tokenizer, "lang_token_to_id", {})
        matches = filter(None, map(re.compile(self._scheme.pattern).fullmatch, self._ids))
        self._tokens = {match[1]: match[0] for match in matches}
        self._added_tokens: dict[str, int] = {}

    def build_format(self, direction: Direction) -> TokenFormat:
        """Return the format for `direction`, with new tokens for languages that the model lacks."""
        tokenizer, text = self.tokenizer, self.pretrained.prefix
        prefix_text = text if not text or text[-1].isspace() else f"{text} "
        language_codes = None
        if self._scheme.marks_source:
            tokens = [self._select_token(code) for code in direction]
            source_id, target_id = (self._ids[token] for token in tokens)
            prefix, suffix = [source_id], [tokenizer.eos_token_id]
            prompt = [tokenizer.eos_token_id, target_id]
            if self._class_name == "MBartTokenizer" or getattr(
                tokenizer, "legacy_behaviour", False
            ):
                prefix, suffix = [], [tokenizer.eos_token_id, source_id]
            if self._class_name == "MBartTokenizer":
                prompt = [target_id]
            prefix += self._encode_prefix(prefix_text)
            language_codes = (tokens[0].strip("_"), tokens[1].strip("_"))
        else:
            prefix, suffix = self._find_special_ids(tokenizer(PROBE_TEXT).input_ids)
            prompt = self._build_decoder_prompt()
            if self._tokens and not prefix_text:
                prefix_text = f"{self._select_token(direction.target)} "
            elif not self._tokens:
                self._check_untagged_model(direction)
            prefix += self._encode_prefix(prefix_text)
        if not suffix or tokenizer.eos_token_id is None or tokenizer.pad_token_id is None:
            raise SynthmtError(
                f"model: the tokenizer of {self.pretrained.model} needs a padding token, and an "
                "end-of-sentence token that it appends to each input"
            )
        return TokenFormat(
            source_prefix=tuple(prefix),
            source_suffix=tuple(suffix),
            decoder_prompt=tuple(prompt),
            eos_id=tokenizer.eos_token_id,
            pad_id=tokenizer.pad_token_id,
            added_tokens=self._added_tokens,
            language_ids=tuple(sorted(self._ids[token] for token in self._tokens.values())),
            prefix_text=prefix_text,
            language_codes=language_codes,
        )

    def _select_token(self, code: str) -> str:
        """Return the language token for the study's `code`, after adding it if necessary."""
        if override := self.pretrained.languages.get(code):
            token = self._tokens.get(override, override)
            if token not in self._tokens.values():
                hint = suggest_choice(override, sorted(self._tokens))
                raise SynthmtError(f"languages.{code}: the model has no `{override}`: {hint}")
            return token
        language = self.languages[code]
        if model_code := select_model_code(code, language, self._tokens):
            return self._tokens[model_code]
        self.problems.append(
            f"{self.pretrained.model} has no language token for `{code}` in the script "
            f"{language.script}: name one of its own, as in `languages: {{{code}: "
            f"{min(self._tokens, default='CODE')}}}`"
        )
        token = self._scheme.template.format(iso=language.iso, script=language.script)
        new_id = self.embedding_count + len(self._added_tokens)
        self._ids[token] = self._added_tokens.setdefault(token, new_id)
        return token

    def _check_untagged_model(self, direction: Direction) -> None:
        """Record a problem unless a model without language tokens is known to suit `direction`."""
        pretrained = self.pretrained
        if not pretrained.direction:
            self.problems.append(
                f"{pretrained.model} has no language tokens, so it cannot serve both directions: "
                "give its `direction`, and any `prefix` that it needs"
            )
        for code, attribute in zip(direction, ("source_lang", "target_lang"), strict=True):
            declared = getattr(self.tokenizer, attribute, None) or ""
            if code in pretrained.languages and not declared:
                raise SynthmtError(
                    f"languages.{code}: {pretrained.model} has no language tokens: use `prefix`"
                )
            # OPUS-MT also declares groups of languages, none of which has a two-letter code.
            is_one_language = declared.isalpha() and len(get_language(declared).iso) == 2
            model_code = pretrained.languages.get(code, self.languages[code].iso)
            if is_one_language and not is_compatible(declared, model_code):
                self.problems.append(
                    f"the {attribute} of {pretrained.model} is `{declared}`, not `{code}`: correct "
                    f"`direction`, or write `languages: {{{code}: {declared}}}`"
                )

    def _build_decoder_prompt(self) -> list[int]:
        start_id = self.generation_config.decoder_start_token_id
        if start_id is None:
            raise SynthmtError(
                f"model: the config of {self.pretrained.model} has no `decoder_start_token_id`"
            )
        if self.generation_config.forced_bos_token_id is not None:
            return [start_id, self.generation_config.forced_bos_token_id]
        leading_ids, _ = self._find_special_ids(self.tokenizer(PROBE_TEXT).input_ids)
        return [start_id, *leading_ids]

    def _find_special_ids(self, ids: list[int]) -> tuple[list[int], list[int]]:
        """Return the ids that precede and follow PROBE_TEXT in its encoding `ids`."""
        text_ids = self._encode_text(PROBE_TEXT)
        start = ids.index(text_ids[0])
        return ids[:start], ids[start + len(text_ids) :]

    def _encode_prefix(self, text: str) -> list[int]:
        """Return the ids of `text` in front of a sentence, whose first token has the space."""
        if text.strip() in self._added_tokens:
            return [self._added_tokens[text.strip()]]
        if self._class_name == "MarianTokenizer" and text.startswith(">>"):
            label = text.partition("<<")[0] + "<<"
            if label not in self._ids:
                hint = suggest_choice(label, sorted(self._tokens.values()))
                raise SynthmtError(f"prefix: the model has no label `{label}`: {hint}")
        return self._encode_text(text + PROBE_TEXT)[: -len(self._encode_text(PROBE_TEXT))]

    def _encode_text(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False).input_ids)
