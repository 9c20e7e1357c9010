import pytest
from pydantic import TypeAdapter, ValidationError

from synthmt.backends import registry
from synthmt.backends.interface import Backend
from synthmt.backends.paragraph_translator import ParagraphTranslator
from synthmt.backends.translator import Translation, TranslatorOptions
from synthmt.config.settings import Pretrained
from synthmt.errors import SynthmtError
from synthmt.storage.manifests import ModelManifest


class BracketBackend(Backend):
    def load_translator(self, path, options):
        return self

    def translate(self, lines):
        return [Translation(f"[{line.strip()}]", None, False) for line in lines]


def test_load_translator_uses_the_backend_that_the_manifest_names(tmp_path, monkeypatch):
    ModelManifest(direction="pt-zh", backend="brackets").save(tmp_path / "manifest.json")
    with pytest.raises(SynthmtError, match="unknown backend `brackets`"):
        registry.load_translator(tmp_path, TranslatorOptions())
    spec = registry.BackendSpec(f"{__name__}:BracketBackend", ".txt")
    monkeypatch.setitem(registry.BACKENDS, "brackets", spec)
    [translation] = registry.load_translator(tmp_path, TranslatorOptions()).translate(["a"])
    assert translation.text == "[a]"
    assert registry.get_weights_path(tmp_path, "best") == tmp_path / "best.txt"


def test_list_model_files_keeps_the_released_names():
    imported = ("model.npz", "source.spm", "target.spm", "manifest.json")
    assert registry.list_model_files("marian", trained=False) == imported
    assert registry.list_model_files("marian", True) == (*imported, "best.npz", "average.npz")


@pytest.mark.parametrize(
    ("languages", "paragraph", "expected"),
    [
        (("en", "de"), "Dr. Lee paid $3.50. Why?", "[Dr. Lee paid $3.50.] [Why?]"),
        (("zh", "zh"), "你好。下雨了！", "[你好。][下雨了！]"),
        (("xyz", "de"), "One two. Three four.", "[One two.] [Three four.]"),
        (("en", "de"), " ", ""),
    ],
)
def test_paragraph_translator_translates_each_sentence(languages, paragraph, expected):
    translations = ParagraphTranslator(BracketBackend(), *languages).translate([paragraph] * 2)
    assert [translation.text for translation in translations] == [expected] * 2


def test_pretrained_command_lists_the_words_that_are_files(tmp_path):
    (tmp_path / "script.py").touch()
    command = ["python", str(tmp_path / "script.py"), str(tmp_path), "a long prompt " * 100]
    fields = {"type": "command", "direction": "en-de", "command": command}
    assert TypeAdapter(Pretrained).validate_python(fields).list_files() == (tmp_path / "script.py",)


@pytest.mark.parametrize(
    ("fields", "location", "message"),
    [
        ({"command": ["x"]}, (), "needs `type: command`"),
        ({"type": "comand"}, (), "did you mean `command`"),
        ({"type": "command", "command": ["x"], "timeout": 0}, ("timeout",), "greater than 0"),
        ({"subwords": "a.spm"}, ("model",), "required"),
    ],
)
def test_pretrained_error_names_the_key(fields, location, message):
    with pytest.raises(ValidationError, match=message) as error:
        TypeAdapter(Pretrained).validate_python({"direction": "en-de"} | fields)
    assert [details["loc"] for details in error.value.errors()] == [location]
