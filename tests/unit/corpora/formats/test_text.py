import pytest

from synthmt.errors import SynthmtError

SUBTITLES = "1\r\n00:00:03,500 --> 00:00:04,000\r\nGuten Tag.\r\n"


def test_read_plain_text_ends_lines_only_at_line_feeds(files):
    assert files.read("a.de", "\ufeffa\rb\u2028c\x85d\ne") == ["a\rb\u2028c\x85d", "e"]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"ok\n" * 300_000 + b"caf\xe9\n", "a.de, line 300001: byte 0xE9 is not UTF-8"),
        ("Grüße\n".encode("utf-16"), "save the text as UTF-8"),
        ("Guten Tag\n".encode("utf-16-le"), "UTF-16"),
        (b"one\rtwo\r", "CR alone"),
        (b"ok\n" + b"x" * 1_000_001 + b"\n", "line 2: over 1,000,000 bytes"),
        (SUBTITLES, "starts like subtitles"),
        ("WEBVTT\n\n00:03.500 --> 00:04.000\nHallo\n", "starts like subtitles"),
        ('<srcset setid="x">\n<seg id="1">Hallo</seg>\n', "starts like XML"),
        ('{"text": "Hallo"}\n', "starts like JSON"),
    ],
    ids=range(9),
)
def test_read_plain_text_refuses_other_contents(files, contents, message):
    with pytest.raises(SynthmtError, match=message):
        files.read("a.de", contents)


@pytest.mark.parametrize("name", ["film.de.srt", "film.VTT", "page.html", "memory.xlf"])
def test_read_file_refuses_unsupported_suffixes(files, name):
    with pytest.raises(SynthmtError, match="not supported"):
        files.read(name, "Hallo\n")


def test_read_file_follows_an_explicit_format(files):
    assert files.read("a.srt", SUBTITLES, format="text")[2] == "Guten Tag.\r"


@pytest.mark.parametrize("code", ["tar", "srt", "csv", "xml"])
def test_read_file_takes_a_suffix_that_is_the_language_code_as_text(files, code):
    assert files.read(f"train.{code}", "Kuira, ba.\n", code) == ["Kuira, ba."]
