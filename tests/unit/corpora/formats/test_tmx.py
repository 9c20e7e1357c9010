from pathlib import Path

import pytest

from synthmt.errors import SynthmtError


def create_tmx(*units):
    """Return a TMX document; each of `units` maps a language code to the XML of its segment."""
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'
    bodies = ("".join(variant.format(*item) for item in unit.items()) for unit in units)
    return f"<tmx><body>{''.join(f'<tu>{body}</tu>' for body in bodies)}</body></tmx>"


@pytest.mark.parametrize(
    ("code", "other_code"),
    [("zh-CN", "zh-TW"), ("pt-PT", "pt-BR"), ("sr-Latn", "sr-Cyrl"), ("zh", "zh-Hant")],
)
def test_read_tmx_leaves_a_unit_of_another_variety_empty(files, code, other_code):
    contents = create_tmx({other_code: "b", "en": "x"}, {other_code: "c", code: "a"})
    assert files.read("a.tmx", contents, code) == ["", "a"]


@pytest.mark.parametrize(
    ("code", "offered_codes"),
    [("de", ["de-DE", "DE-DE", "deu"]), ("zh", ["cmn", "zh_CN"]), ("no", ["nob", "nb-NO"])],
)
def test_read_tmx_accepts_synonymous_codes(files, code, offered_codes):
    contents = create_tmx(*({offered: offered} for offered in offered_codes))
    assert files.read("a.tmx", contents, code) == offered_codes


def test_read_tmx_refuses_a_code_that_fits_two_varieties(files):
    contents = create_tmx({"pt-BR": "a"}, {"pt-PT": "b"})
    with pytest.raises(SynthmtError, match="`pt` could mean pt-BR or pt-PT"):
        files.read("a.tmx", contents, "pt")
    assert files.read("a.tmx", contents, "pt", column="pt-PT") == ["", "b"]


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        ('oben<ph type="lb"/>unten', "oben unten"),
        ("oben.<ph>&lt;br/></ph><bpt>&lt;b></bpt>Unten<ept>&lt;/b></ept>", "oben. Unten"),
        ("oben<ept>&lt;/li></ept><bpt>&lt;li></bpt>unten", "oben unten"),
        ("un<bpt>&lt;i></bpt>klar<ept>&lt;/i></ept> <hi>hier</hi>", "unklar hier"),
        ("<ph/>Siehe (<ph/>oben<ph/>)<ph/>.", "Siehe (oben)."),
        ("Grüße &amp; &lt;b>", "Grüße & <b>"),
    ],
)
def test_read_tmx_replaces_inline_markup(files, segment, expected):
    assert files.read("a.tmx", create_tmx({"de": segment})) == [expected]


@pytest.mark.parametrize("name", ["a.tmx", "a.xml"])
def test_read_tmx_follows_the_declared_encoding(files, name):
    contents = '<?xml version="1.0" encoding="UTF-16"?>' + create_tmx({"de": "Grüße"})
    assert files.read(name, contents.encode("utf-16")) == ["Grüße"]


@pytest.mark.parametrize(
    ("contents", "message"),
    [("<tmx>\n<tu>", "line 2: not valid XML"), (create_tmx({"fr": "x"}), "named `de`")],
)
def test_read_tmx_refuses_bad_files(files, contents, message):
    with pytest.raises(SynthmtError, match=message):
        files.read("a.tmx", contents)


def test_read_tmx_does_not_resolve_external_entities(files):
    Path("other.txt").write_text("OTHER")
    contents = '<!DOCTYPE tmx [<!ENTITY x SYSTEM "other.txt">]>' + create_tmx({"de": "a &x;"})
    assert files.read("a.tmx", contents) == ["a &x;"]
