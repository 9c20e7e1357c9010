import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
import zstandard

from synthmt.errors import SynthmtError

LINES = ["Ein Baum.", "Grüße aus Köln."]
TEXT = "".join(f"{line}\n" for line in LINES).encode()


def create_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def create_tar(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, contents in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(contents)
            archive.addfile(info, io.BytesIO(contents))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "contents", "member"),
    [
        ("a.de.gz", gzip.compress(TEXT), None),
        ("A.GZ", gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:]), None),
        ("a.bz2", bz2.compress(TEXT), None),
        ("a.xz", lzma.compress(TEXT), None),
        ("a.zst", zstandard.compress(TEXT[:9]) + zstandard.compress(TEXT[9:]), None),
        ("a.zip", create_zip({"a.de": TEXT, "__MACOSX/._a.de": b"\xff"}), None),
        ("a.zip", create_zip({"x/a.gz": gzip.compress(TEXT), "b": b""}), "x/a.gz"),
        ("a.tgz", create_tar({"other": b"x", "./a.de": TEXT}), "a.de"),
        ("a.tar.gz", create_tar({"../../a.de": TEXT}), "../../a.de"),
        ("train.tar", TEXT, None),
        ("train.tar.gz", gzip.compress(TEXT), None),
        ("a.tar", create_tar({"train.tar": TEXT}, "w"), "train.tar"),
        ("a.zip", create_zip({"train.tar": TEXT}), None),
    ],
    ids=range(13),
)
def test_open_contents_yields_the_innermost_file(files, name, contents, member):
    assert files.read(name, contents, member=member) == LINES


@pytest.mark.parametrize(
    ("name", "contents", "member", "message"),
    [
        ("a", TEXT, "b", "not a zip or tar"),
        ("a.gz", gzip.compress(TEXT)[:-12], None, "damaged"),
        ("a.gz", TEXT, None, "not what its name says"),
        ("a.tar", TEXT, "a.de", "not what its name says"),
        ("a.zst", zstandard.compress(TEXT)[:-3], None, "damaged"),
        ("a.zip", create_zip({"a.de": b"", "a.en": b""}), None, "`member` to one of a.de, a.en"),
        ("a.tar", create_tar({"a.de": TEXT}, "w"), None, "`member` to one of a.de"),
        ("a.zip", create_zip(dict.fromkeys(map(str, range(10_001)), b"")), None, "over 10,000"),
        ("a.tgz", create_tar({"train.de": b""}), "trian.de", "did you mean `train.de`"),
    ],
    ids=range(9),
)
def test_open_contents_names_the_file_and_the_cause(files, name, contents, member, message):
    with pytest.raises(SynthmtError, match=f"^{name}.*{message}"):
        files.read(name, contents, member=member)
