import pytest

from synthmt.errors import SynthmtError

SGML = """<refset setid="local" srclang="any" trglang="de">
<DOC sysid="A" docid="1"><p>
<seg id="1"> Forschung & Lehre &amp; 3 < 4 <b> ?a&copy=1 </seg>
<seg id=2></seg>
</p></DOC>
<doc sysid="B" docid="1"><seg id="1">Andere</seg><seg id="2">Worte</seg></doc>
<doc sysid="A" docid="2"><SEG id="1">Ende</SEG></doc>
</refset>"""
XML = """<?xml version="1.0" encoding="utf-8"?><dataset id="local"><collection id="news">
<doc id="1"><src lang="en"><p><seg id="1">One</seg><seg id="2">Two &amp; three</seg></p></src>
<ref lang="de" translator="A"><p><seg id="2">Zwei &amp; drei</seg></p></ref>
<ref lang="de" translator="B"><p><seg id="1">Eins</seg><seg id="2">Zwo</seg></p></ref>
<hyp lang="de" system="X"><p><seg id="1">Falsch</seg></p></hyp></doc>
<doc id="2" testsuite="idioms"><src lang="en"><p><seg id="1">Untranslated</seg></p></src></doc>
</collection></dataset>"""


@pytest.mark.parametrize("name", ["a.de.sgm", "a.de.sgml", "a.de.xml"])
def test_read_sgml_returns_the_segments_of_one_reference(files, name):
    assert files.read(name, SGML) == ["Forschung & Lehre & 3 < 4 <b> ?a&copy=1", "", "Ende"]
    assert files.read(name, SGML, column="B") == ["Andere", "Worte"]


def test_read_xml_aligns_references_with_the_source(files):
    assert files.read("a.xml", XML, "en") == ["One", "Two & three"]
    assert files.read("a.xml", XML, "de") == ["", "Zwei & drei"]
    assert files.read("a.xml", XML, "de", column="B") == ["Eins", "Zwo"]


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.sgm", "Nur Text.\n", "no <seg> element"),
        ("a.sgm", '<seg id="1">Eins\n<seg id="2">Zwei</seg>', "segment 1 has no closing"),
        ("a.sgm", '<seg id="1">Eins</seg>\n<seg id="2">Zw', "segment 2 has no closing"),
        ("a.sgm", '<seg>Eins</seg>\n<sag id="2">Zwei</seg>', "line 2: </seg> has no valid"),
        ("a.xml", "<notes><note>Eins</note></notes>", "neither a WMT test set"),
        ("a.xml", XML.replace('"de"', '"fr"'), "nothing is named `de`"),
        ("a.xml", XML[:-30], "not valid XML"),
    ],
    ids=range(7),
)
def test_read_file_refuses_bad_markup(files, name, contents, message):
    with pytest.raises(SynthmtError, match=message):
        files.read(name, contents)
