"""Matching a study's language to one of the codes that a multilingual model offers."""

from collections.abc import Iterable

import langcodes

from synthmt.errors import SynthmtError
from synthmt.languages import Language, get_language, is_compatible


def select_model_code(code: str, language: Language, model_codes: Iterable[str]) -> str | None:
    """Return the one of `model_codes` that means the study's `code`; None if none does.

    `language` has the script of the study's text: Serbian in Latin script is not `srp_Cyrl`.
    Raises SynthmtError if several codes fit equally well.
    """
    script = language.script
    if language.is_chinese and not is_compatible(code, f"{language.iso}-Hans"):
        script = "Hant"  # The code's region implies it, as in zh-TW.
    spellings = _list_spellings(code)

    def rank_code(model_code: str) -> tuple[bool, ...]:
        return (
            get_language(model_code).script != script,
            not is_compatible(code, model_code),
            model_code.replace("_", "-").lower() != code.replace("_", "-").lower(),
            model_code.partition("_")[0] not in spellings,  # Twi is twi_Latn, not aka_Latn.
            "_" in model_code,
        )

    ranks = {
        model_code: rank_code(model_code)
        for model_code in model_codes
        if is_compatible(language.iso, model_code) and _is_script_compatible(model_code, language)
    }
    best_codes = sorted(key for key, rank in ranks.items() if rank == min(ranks.values()))
    if len(best_codes) > 1:
        raise SynthmtError(
            f"`{code}` could be any of the model's {', '.join(best_codes)}: choose one, as in "
            f"`languages: {{{code}: {best_codes[0]}}}`"
        )
    return next(iter(best_codes), None)


def _is_script_compatible(model_code: str, language: Language) -> bool:
    """Return whether `model_code` states no script, or one that `language` is written in."""
    states_script = any(len(subtag) == 4 for subtag in model_code.split("_")[1:])
    return not states_script or get_language(model_code).scripts[0] == language.scripts[0]


def _list_spellings(code: str) -> list[str]:
    """Return the language subtag of `code` as it is written, and in ISO 639-3."""
    subtag = code.replace("_", "-").partition("-")[0].lower()
    try:
        return [subtag, langcodes.Language.get(subtag, normalize=False).to_alpha3()]
    except (LookupError, ValueError):
        return [subtag]
