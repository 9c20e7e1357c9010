"""Detection of files that are listed under each other's language, by their scripts."""

from collections.abc import Mapping, Sequence

from synthmt.config.sources import get_config_key
from synthmt.errors import SynthmtError
from synthmt.languages import Language, get_language, measure_scripts

# Text is in the other language's script if that has this fraction of its letters.
MIN_OTHER_SCRIPT_FRACTION = 2 / 3

Samples = Mapping[str, Sequence[str]]


def check_scripts(samples_by_part: Mapping[str, Samples]) -> None:
    """Raise SynthmtError if a sample is in the other language's script.

    `samples_by_part` has the first lines of each corpus by part and language, train among them.
    """
    train = samples_by_part["train"]
    usual_languages = {code: get_language(code) for code in train}
    # One unexpected side of train may be romanised, so only two of them are a swap.
    swapped_codes = _list_swapped_codes(train, usual_languages)
    if len(swapped_codes) == 2 and not all(get_language(c).is_multi_script for c in train):
        raise _create_swap_error("train", swapped_codes)
    languages = {code: get_language(code, lines) for code, lines in train.items()}
    accepted_codes = set(_list_swapped_codes(train, languages))
    accepted_codes |= {code for code, language in languages.items() if language.is_multi_script}
    for part, samples in samples_by_part.items():
        if codes := sorted(set(_list_swapped_codes(samples, languages)) - accepted_codes):
            raise _create_swap_error(part, codes)


def _list_swapped_codes(samples: Samples, languages: Mapping[str, Language]) -> list[str]:
    """Return the codes whose sample is mostly in a script that only the other language has."""
    codes = []
    for code, lines in samples.items():
        (other_code,) = languages.keys() - {code}
        other_scripts = set(languages[other_code].scripts) - set(languages[code].scripts)
        weights = measure_scripts(lines)
        other_weight = sum(weights[script] for script in other_scripts)
        if other_weight > MIN_OTHER_SCRIPT_FRACTION * weights.total():
            codes.append(code)
    return sorted(codes)


def _create_swap_error(part: str, codes: Sequence[str]) -> SynthmtError:
    keys = " and ".join(f"corpora.{get_config_key(part)}.{code}" for code in codes)
    return SynthmtError(
        f"the text of {keys} is in the other language's script: are the files swapped?\n"
        "If this is intended, set `cleaning.checks.swapped_sides: false`"
    )
