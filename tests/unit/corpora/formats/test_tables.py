import pytest

from synthmt.errors import SynthmtError

BODY = "1\tEin Baum.\tA tree.\r\n2\tEin Haus.\tA house.\r\n"


@pytest.mark.parametrize(
    ("contents", "settings"),
    [
        (BODY, {"column": 2}),
        (BODY.replace("\r\n", "\r"), {"column": 2}),
        ("\ufeffid\tde\ten\r\n" + BODY, {}),
        ("id\t DE \tEN\n" + BODY, {}),
        ("id\tdeu_Latn\teng_Latn\n" + BODY, {}),
        ("id\tde\ten\n" + BODY, {"column": 2}),
        ("id\tde-DE\ten-GB\n" + BODY, {"column": 2}),
        ("id\tGerman\tEnglish\n" + BODY, {"column": "german"}),
        ("id\tGerman\tEnglish\n" + BODY, {"column": 2, "header": True}),
        ("My corpus\t\t\n\t\t\nid\tde\ten\n" + BODY, {}),
        ("id\tSource\tTarget\n" + BODY, {"column": 2}),
        ("id\tde\ten\n" + BODY.replace("\n2", "\n\ufeffid\tde\ten\n2"), {}),
        ("My corpus\nid\tde\ten\n" + BODY, {"column": 2}),
        ("id\tde\n" + BODY + "\t\t\n", {}),
        (BODY.replace("tree.", "tree.\t\t"), {"column": 2}),
    ],
)
def test_select_column_finds_the_text(files, contents, settings):
    assert files.read("a.tsv", contents, **settings) == ["Ein Baum.", "Ein Haus."]


@pytest.mark.parametrize("header", ["id\ttext\tlabel", "id\tind\ten", "id\tid\ten"])
def test_select_column_does_not_take_row_numbers_for_indonesian(files, header):
    assert files.read("a.tsv", f"{header}\n7\tSebuah pohon.\tx\n", "id") == ["Sebuah pohon."]


@pytest.mark.parametrize(
    ("name", "contents", "settings", "message"),
    [
        ("a.tsv", "a\tb\nc\n", {"column": 2}, "line 2: only 1 cell"),
        ("a.tsv", "a\tb\tc\nd\te\nf\tg\n", {"column": 1}, "line 1: 3 cells where the table has 2"),
        ("a.tsv", "a\tb\t\nc\td\t\ne\tf\tg\t\n", {"column": 2}, "line 3: 4 cells"),
        ("a.csv", "de,en\nGut, danke,Fine\nJa, gern,Yes\n", {}, "line 2: 3 cells"),
        ("a.tsv", "en\tde\na\tb\n", {"column": 1}, "line 1: column 1 is headed `en`.*column: 2"),
        ("a.csv", "ENG,DEU\na,b\n", {"column": 1, "header": True}, "headed `ENG`"),
        ("a.tsv", "de;en\na;b\n", {}, "set `format: csv`"),
        ("a.csv", "Gut\nJa, gern\nNein\n", {"column": 1}, "line 2: 2 cells"),
        ("a.tsv", "Gut\nJa\tgern\nNein\n", {"column": 1}, "line 2: 2 cells"),
        ("a.tsv", BODY, {}, "line 1: nothing is named `de`; set `column`"),
        ("a.tsv", "de-AT\tde-CH\na\tb\n", {}, "`de` could mean de-AT or de-CH"),
    ],
)
def test_select_column_refuses_ambiguous_tables(files, name, contents, settings, message):
    with pytest.raises(SynthmtError, match=message):
        files.read(name, contents, **settings)


def test_select_column_accepts_extra_cells_without_the_alignment_check(files):
    cleaning = {"checks": {"alignment": False}}
    contents = "a\tb\ta comment\nc\td\ne\tf\n"
    assert files.read("a.tsv", contents, cleaning=cleaning, column=2) == ["b", "d", "f"]
