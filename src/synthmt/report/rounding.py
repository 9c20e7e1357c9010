"""Rounding that never makes a gain, its interval and its p-value contradict the verdict."""

from synthmt.evaluation.significance import ALPHA, Comparison

MAX_DECIMALS = 15
DATA_DECIMALS = 4
"""The decimals of numbers in TSV files."""


def count_gain_decimals(comparison: Comparison, minimum: int) -> int:
    """Return the fewest decimals, at least `minimum`, that round no end of the interval to 0."""
    ends = [end for end in comparison.interval or () if end]
    for decimals in range(minimum, MAX_DECIMALS):
        if all(round(end, decimals) for end in ends):
            return decimals
    return MAX_DECIMALS


def round_comparison(comparison: Comparison) -> dict[str, float | None]:
    """Return the `gain`, `gain_low`, `gain_high` and `p_value` of `comparison` for a TSV file."""
    decimals = count_gain_decimals(comparison, DATA_DECIMALS)
    low, high = comparison.interval or (None, None)
    p_value = comparison.p_value
    if p_value is not None:
        p_value = float(f"{_separate_from_alpha(p_value, 5):.4g}")
    return {
        "gain": round_number(comparison.gain, decimals),
        "gain_low": round_number(low, decimals),
        "gain_high": round_number(high, decimals),
        "p_value": p_value,
    }


def round_number(value: float | None, decimals: int = DATA_DECIMALS) -> float | None:
    """Return `value` rounded to `decimals`, never as a negative zero; None stays None."""
    return None if value is None else round(value, decimals) or 0.0


def format_p_value(p_value: float) -> str:
    """Return `p_value` with three decimals, on the same side of ALPHA as `p_value` itself."""
    return "<0.001" if p_value < 0.001 else f"{_separate_from_alpha(p_value, 3):.3f}"


def format_ratio(factor: float) -> str:
    """Return the ratio 1:`factor`, with two significant digits below 10."""
    return f"1:{factor:.0f}" if factor >= 10 else f"1:{float(f'{factor:.2g}'):g}"


def _separate_from_alpha(p_value: float, decimals: int) -> float:
    return min(p_value, ALPHA - 10.0**-decimals) if p_value < ALPHA else p_value
