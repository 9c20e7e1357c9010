"""Language codes: their script, their casing rules, and which codes name the same language."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, islice
from typing import NamedTuple

CHINESE = {"zh", "cmn", "yue", "lzh", "wuu", "nan", "hak"}
# Languages whose Latin alphabet pairs I with ı, and İ with i.
DOTLESS_I_LANGUAGES = {"az", "crh", "gag", "kiu", "tr", "tt", "zza"}
# Languages that are commonly written in two scripts, even within one collection.
MULTI_SCRIPT_LANGUAGES = {
    *("az", "bs", "cnr", "crh", "iu", "kaa", "kk", "ks", "ku", "mn", "mni", "pa", "sd", "shi"),
    *("sr", "tk", "tt", "tzm", "ug", "uz"),
}
# Members that their macrolanguage's code conventionally means, in addition to those of CLDR.
MACROLANGUAGES = {"nb": "no", "pbt": "ps", "pbu": "ps"}
# ISO 15924 codes that stand for several Unicode scripts, or for a variant of one.
UNICODE_SCRIPTS = {
    **dict.fromkeys(("Hans", "Hant", "Hanb"), ("Hani",)),
    **dict.fromkeys(("Jpan", "Hrkt", "Hira", "Kana"), ("Hani", "Hira", "Kana")),
    **dict.fromkeys(("Kore", "Jamo"), ("Hang",)),
    **dict.fromkeys(("Latf", "Latg"), ("Latn",)),
    **dict.fromkeys(("Syre", "Syrj", "Syrn"), ("Syrc",)),
    "Aran": ("Arab",),
    "Cyrs": ("Cyrl",),
    "Geok": ("Geor",),
}
UNSPACED_SCRIPTS = {
    *("Hani", "Thai", "Khmr", "Laoo", "Mymr", "Tibt"),
    *("Bali", "Java", "Lana", "Tale", "Talu", "Yiii"),
}
# The scripts of punctuation, digits, common diacritics and unassigned characters.
SHARED_SCRIPTS = {"Zyyy", "Zinh", "Zzzz"}
DENSE_SCRIPTS = {"Hani", "Hang"}
# The number of letters that one character of a dense script is worth.
DENSE_CHARACTER_WEIGHT = 3
MAX_SAMPLE_LINES = 2000
# The fraction of a sample that a code's usual script needs to be taken as its script. Latin
# needs more than any other script, since Latin names occur in every language.
MIN_USUAL_SCRIPT_FRACTION = 0.25


@dataclass(frozen=True)
class Language:
    """A language as it is written in one script."""

    iso: str
    script: str
    """An ISO 15924 code, such as Latn or Hans."""

    @property
    def scripts(self) -> tuple[str, ...]:
        """The Unicode scripts that `script` consists of, the main one first."""
        return UNICODE_SCRIPTS.get(self.script, (self.script,))

    @property
    def tag(self) -> str:
        """A code that states the script, such as ksw-Mymr, for functions that take a code."""
        return f"{self.iso}-{self.script}"

    @property
    def uses_spaces(self) -> bool:
        """Whether spaces separate words."""
        return self.scripts[0] not in UNSPACED_SCRIPTS

    @property
    def is_dense(self) -> bool:
        """Whether one character is worth about DENSE_CHARACTER_WEIGHT letters."""
        return self.scripts[0] in DENSE_SCRIPTS

    @property
    def is_chinese(self) -> bool:
        return self.iso in CHINESE and not self.uses_spaces

    @property
    def is_multi_script(self) -> bool:
        return _parse_code(self.iso).language in MULTI_SCRIPT_LANGUAGES

    @property
    def bleu_tokenizer(self) -> str:
        """The name of sacreBLEU's tokenizer for this language."""
        if self.is_chinese:
            return "zh"
        if self.is_dense and self.iso in ("ja", "ko"):
            return f"{self.iso}-mecab"
        return "13a" if self.uses_spaces else "char"


class _ParsedCode(NamedTuple):
    """The subtags that a code states, in canonical spelling."""

    language: str
    """The macrolanguage, if the code names its conventional member: zh for cmn."""
    script: str | None = None
    region: str | None = None
    variants: tuple[str, ...] = ()


def get_language(code: str, sample_lines: Iterable[str] = ()) -> Language:
    """Return the language of `code`, which is BCP 47, ISO 639-3 or any other name.

    If `code` states no script, the script is that of `sample_lines`. Without a sample it is the
    language's usual script, or Latin for an unknown language.
    """
    usual = _get_usual_language(code)
    if not sample_lines or _parse_code(code).script:
        return usual
    weights = measure_scripts(sample_lines)
    usual_weight = sum(weights[script] for script in usual.scripts)
    is_common = usual_weight >= MIN_USUAL_SCRIPT_FRACTION * weights.total()
    if not weights or (is_common and usual.script != "Latn"):
        return usual
    return Language(usual.iso, weights.most_common(1)[0][0])


def measure_scripts(lines: Iterable[str]) -> Counter[str]:
    """Return the character count of each Unicode script in the first non-empty `lines`.

    A character of a dense script counts DENSE_CHARACTER_WEIGHT times.
    """
    from fontTools.unicodedata import script as get_script

    characters = Counter("".join(islice(filter(None, lines), MAX_SAMPLE_LINES)))
    weights: Counter[str] = Counter()
    for character, count in characters.items():
        if (script := get_script(character)) not in SHARED_SCRIPTS:
            weights[script] += count * (DENSE_CHARACTER_WEIGHT if script in DENSE_SCRIPTS else 1)
    return weights


def lowercase_text(text: str, code: str = "") -> str:
    """Return `text`, which must be NFC, in lower case by the rules of the language `code`."""
    text = text.replace("İ", "i")  # str.lower would leave a combining dot after the i.
    if _parse_code(code).language in DOTLESS_I_LANGUAGES:
        text = text.replace("I", "ı").replace("i\u0307", "i")
    return text.lower()


def is_compatible(code: str, other_code: str) -> bool:
    """Return whether two codes name one language and state no different script or variety."""
    first, second = _parse_code(code), _parse_code(other_code)
    subtag_pairs = [
        (_get_implied_script(first), _get_implied_script(second)),
        (first.region, second.region),
        (first.variants, second.variants),
    ]
    return first.language == second.language and all(
        subtag == other for subtag, other in subtag_pairs if subtag and other
    )


def list_matching_codes(code: str, offered_codes: Iterable[str]) -> list[str]:
    """Return those of `offered_codes` that can all be read as `code`, the best match first.

    The list is empty if none is compatible with `code`, or if `code` leaves the choice between
    several varieties open, as pt does between pt-BR and pt-PT.
    """
    candidates = [offered for offered in offered_codes if is_compatible(code, offered)]
    folded_code = code.lower().replace("_", "-")
    candidates.sort(
        key=lambda offered: (
            offered.lower().replace("_", "-") != folded_code,
            _parse_code(offered) != _parse_code(code),
        )
    )
    if candidates and _parse_code(candidates[0]) == _parse_code(code):
        # Beside an exact match, only its synonyms count: de-DE for de, but not zh-TW for zh.
        return [
            other for other in candidates if _add_likely_subtags(other) == _add_likely_subtags(code)
        ]
    is_ambiguous = not all(is_compatible(*pair) for pair in combinations(candidates, 2))
    return [] if is_ambiguous else candidates


def find_matching_code(code: str, offered_codes: Iterable[str]) -> str | None:
    """Return the one of `offered_codes` that best means `code`, or None."""
    return next(iter(list_matching_codes(code, offered_codes)), None)


@cache
def _get_usual_language(code: str) -> Language:
    import langcodes

    try:
        tag = langcodes.Language.get(code)
    except ValueError:
        parsed = _parse_code(code)
        return Language(parsed.language, parsed.script or "Latn")
    iso = tag.language or code
    script = tag.script or ("Hans" if iso in CHINESE else tag.maximize().script)
    return Language(iso, script or "Latn")


@cache
def _parse_code(code: str) -> _ParsedCode:
    import langcodes

    try:
        tag = langcodes.Language.get(code).prefer_macrolanguage()
    except ValueError:
        if match := re.fullmatch(r"(.+)[-_]([A-Z][a-z]{3})", code):
            return _ParsedCode(match[1].lower(), match[2])
        return _ParsedCode(code.lower())
    language = tag.language or code.lower()
    variants = (*(tag.extlangs or ()), *(tag.variants or ()), *filter(None, [tag.private]))
    return _ParsedCode(MACROLANGUAGES.get(language, language), tag.script, tag.territory, variants)


def _get_implied_script(parsed: _ParsedCode) -> str | None:
    """Return the stated script; for Chinese a region implies one, as zh-TW does Hant."""
    if parsed.language == "zh" and parsed.region and not parsed.script:
        return "Hant" if parsed.region in ("TW", "HK", "MO") else "Hans"
    return parsed.script


def _add_likely_subtags(code: str) -> _ParsedCode:
    """Return the subtags of `code`, with the likeliest script and region where it states none."""
    import langcodes

    parsed = _parse_code(code)
    likely = langcodes.Language.make(
        language=parsed.language, script=parsed.script, territory=parsed.region
    ).maximize()
    return parsed._replace(script=likely.script, region=likely.territory)
