import pytest

from synthmt.errors import SynthmtError


def configure_pairs(study, part, pt_lines, zh_lines):
    sides = study.write_sides("checked", pt=pt_lines, zh=zh_lines)
    settings = {
        "train": {code: [f"train.{code}", path] for code, path in sides.items()},
        "dev": sides,
        "test": {"news": sides},
        "synthetic": {"ready": sides | {"original": "zh"}},
    }
    study.configure(cleaning={"checks": {"swapped_sides": False}}, **{part: settings[part]})


@pytest.mark.parametrize("part", ["train", "dev", "test", "synthetic"])
def test_check_content_refuses_identical_sides(study, part):
    lines = study.get_unused_lines("pt", 0, 2)
    configure_pairs(study, part, lines, [line.upper() for line in lines])
    with pytest.raises(SynthmtError, match=r"checked\.pt and checked\.zh: the text is identical"):
        study.clean()
    study.configure(cleaning={"checks": {"identical_sides": False}}).clean()


@pytest.mark.parametrize(
    ("name", "contents", "settings"),
    [
        ("a.jsonl", '{"text": "Uma casa.", "translation": "一座房子。"}\n', {}),
        ("a.csv", "Uma casa.,一座房子。\n", {"format": "text"}),
        ("a.tsv", "Uma casa.\t一座房子。\n", {"column": 1}),
    ],
)
def test_check_content_refuses_one_text_for_both_languages(study, files, name, contents, settings):
    source = files.write(name, contents, **settings)
    with pytest.raises(SynthmtError, match=f"^{name}.* identical for both pt and zh"):
        study.configure(train={"pt": source, "zh": source}).clean()


def test_check_content_accepts_close_varieties(study):
    lines = study.get_unused_lines("pt", 0, 200)
    variety = [line if index % 10 else f"Pois, {line}" for index, line in enumerate(lines)]
    configure_pairs(study, "test", lines, variety)
    assert study.clean()["test/news.zh"] == variety


@pytest.mark.parametrize(
    "template",
    ["CC BY 4.0", "{index}", "label-{parity}", "CC BY, by example.org #{index} ({name})"],
)
def test_check_content_refuses_a_constant_side(study, template):
    lines = study.get_unused_lines("pt", 0, 40)
    labels = [
        template.format(index=index, parity="ab"[index % 2], name=line.split()[1])
        for index, line in enumerate(lines)
    ]
    configure_pairs(study, "test", lines, labels)
    with pytest.raises(SynthmtError, match=r"checked\.zh is nearly constant"):
        study.clean()
    study.configure(cleaning={"checks": {"constant_side": False}}).clean()


@pytest.mark.parametrize("part", ["train", "test", "synthetic"])
def test_check_content_names_the_line_of_a_shift(study, part):
    pt_lines, zh_lines = (study.get_unused_lines(code, 0, 301) for code in ("pt", "zh"))
    configure_pairs(study, part, pt_lines[:300], zh_lines[:155] + zh_lines[156:])
    with pytest.raises(SynthmtError, match=r"from about line 15\d .*checked\.pt comes 1 line"):
        study.clean()
    study.configure(cleaning={"checks": {"alignment": False}}).clean()
