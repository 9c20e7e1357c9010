"""Studies of synthetic parallel data for machine translation."""

from pathlib import Path

__version__ = "0.2.0"

# The rules, environments and profiles, as the package ships them.
BUNDLE = Path(__file__).parent / "bundle"
RULES = BUNDLE / "rules" / "study.smk"
