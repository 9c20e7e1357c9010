import hashlib

from synthmt.corpora import demo


def test_generate_lines_is_pinned():
    """The lines are hashed into store keys, so a change would retrain every demo model."""
    lines = (demo.generate_lines(part, code) for part in demo.SIZES for code in ("pt", "zh"))
    text = "\n".join(map("\n".join, lines))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "5087d4eda95ef09a"
