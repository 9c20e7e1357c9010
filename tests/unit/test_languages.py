import pytest

from synthmt.languages import find_matching_code, get_language, list_matching_codes


@pytest.mark.parametrize(
    ("code", "scripts", "tokenizer"),
    [
        ("de", ("Latn",), "13a"),
        ("cmn", ("Hani",), "zh"),
        ("zh-Latn", ("Latn",), "13a"),
        ("jpn", ("Hani", "Hira", "Kana"), "ja-mecab"),
        ("ii", ("Yiii",), "char"),
        ("ur-Aran", ("Arab",), "13a"),
        ("de-Latf", ("Latn",), "13a"),
        ("dialect", ("Latn",), "13a"),
    ],
)
def test_get_language_takes_the_script_from_the_code(code, scripts, tokenizer):
    assert (get_language(code).scripts, get_language(code).bleu_tokenizer) == (scripts, tokenizer)


@pytest.mark.parametrize(
    ("code", "line", "script", "tokenizer"),
    [
        ("ksw", "တၢ်ဘျုးလီၤ UN", "Mymr", "char"),
        ("nod", "ไปตางใด", "Thai", "char"),
        ("dialect", "ສະບາຍດີ", "Laoo", "char"),
        ("grc", "ὁ ποταμὸς εὐρύς (sic)", "Grek", "13a"),
        ("sr", "Reka je široka.", "Latn", "13a"),
        ("zh", "wo hen hao", "Latn", "13a"),
        ("zh", "我用 Linux 和 Python", "Hans", "zh"),
        ("ja", "ひらがなだけ", "Jpan", "ja-mecab"),
        ("th", "123 ...", "Thai", "char"),
        ("sr-Cyrl", "Reka je široka.", "Cyrl", "13a"),
    ],
)
def test_get_language_takes_an_unstated_script_from_the_text(code, line, script, tokenizer):
    language = get_language(code, ["", line])
    assert (language.script, language.bleu_tokenizer) == (script, tokenizer)
    assert get_language(language.tag) == language


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *(("de", "DE-DE"), ("de", "ger"), ("zh", "cmn"), ("sw", "swh"), ("no", "nob")),
        *(("ar", "arb_Arab"), ("fa", "pes"), ("ms", "zsm"), ("he", "iw"), ("tl", "fil")),
        *(("zh-CN", "zho_Hans"), ("zh-TW", "cmn-Hant"), ("pt-BR", "pt_br"), ("Dialect", "dialect")),
    ],
)
def test_find_matching_code_accepts_synonyms(first, second):
    assert find_matching_code(first, ["en", second]) == second
    assert find_matching_code(second, ["en", first]) == first


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *(("zh-CN", "zh-TW"), ("zh-CN", "zh-Hant"), ("zh-Hans", "zh-HK"), ("zh", "yue")),
        *(("pt-PT", "pt-BR"), ("sr-Latn", "sr-Cyrl"), ("nb", "nn"), ("arb", "arz")),
        *(("de-1901", "de-1996"), ("ms", "id"), ("ku", "ckb")),
    ],
)
def test_find_matching_code_never_swaps_varieties(first, second):
    assert find_matching_code(first, [second]) is None
    assert find_matching_code(second, [first]) is None


def test_list_matching_codes_prefers_an_exact_match_and_refuses_a_choice():
    assert list_matching_codes("pt", ["pt-PT", "por", "pt"]) == ["pt", "por"]
    assert list_matching_codes("pt", ["pt-PT", "pt-BR"]) == []
    assert list_matching_codes("no", ["nb", "nn"]) == ["nb"]
