import sys
from pathlib import Path

import pytest
from support.project import read_lines, wait_until

from synthmt.backends.command import CommandTranslator
from synthmt.backends.translator import Translation, TranslatorOptions
from synthmt.errors import SynthmtError
from synthmt.runtime.devices import Device
from synthmt.synthesis.shards import read_shard

GENERATOR = "pt-zh/pretrained/program"
# Logs each start, and fails on the second one while the file `fail` exists.
SCRIPT = """
import pathlib, sys
with open("starts", "a") as file:
    file.write("x")
if pathlib.Path("fail").exists() and pathlib.Path("starts").read_text() == "xx":
    sys.exit("quota exceeded")
for line in sys.stdin:
    print(line.strip()[::-1])
"""


def translate_lines(code, lines=("a", "b"), timeout=60, arguments=(), **options):
    command = (sys.executable, "-S", "-c", f"import os, sys, time\n{code}", *arguments)
    return CommandTranslator(command, timeout, "tr", TranslatorOptions(**options)).translate(lines)


def test_command_output_is_normalised_and_blank_lines_are_not_sent():
    code = r"""lines = [f"\ufeff {line.strip()}\te\u0301\u2028I" for line in sys.stdin]
print(*lines, sep="\r\n", end="")"""
    assert translate_lines(code, ["a", " ", "b\nc"], lowercase=True) == [
        Translation("a é ı", None, False),
        Translation("", None, False),
        Translation("b c é ı", None, False),
    ]


def test_command_handles_input_and_stderr_larger_than_a_pipe():
    lines = [f"line {index}" for index in range(30_000)]
    code = "for line in sys.stdin: sys.stderr.write(line); sys.stdout.write(line)"
    assert [translation.text for translation in translate_lines(code, lines)] == lines


def test_command_words_reach_the_program_without_a_shell():
    word = "$HOME; `echo x` *"
    assert translate_lines("print(sys.argv[1])", ["a"], arguments=[word])[0].text == word


def test_command_sees_only_its_reserved_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    code = "print(os.environ['CUDA_VISIBLE_DEVICES'])"
    assert translate_lines(code, ["a"], device=Device(gpus=(1,)))[0].text == "7"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print('x'); sys.exit('no' + ' key')", "exited with 1 after 1 of 2 lines: no key"),
        ("os.kill(os.getpid(), 9)", "was killed by signal 9 after 0 of 2 lines"),
        ("print('x')", "wrote 1 lines for 2 inputs"),
        ("while True: print('x')", "wrote more than 2 lines for 2 inputs"),
        ("while True: print('x' * 1000, end='')", "wrote a line of over 1,000,000 bytes"),
        (r"os.write(1, b'a\n\xe9\n')", "wrote a line that is not UTF-8"),
    ],
)
def test_command_failure_names_its_cause(code, expected):
    with pytest.raises(SynthmtError, match=expected):
        translate_lines(code)


def test_command_timeout_kills_the_process_group(tmp_path):
    code = "if child := os.fork(): open(sys.argv[1], 'w').write(str(child))\ntime.sleep(600)"
    with pytest.raises(SynthmtError, match=r"nothing for 2 seconds \(its `timeout`\) after 0 of 2"):
        translate_lines(code, timeout=2, arguments=[str(tmp_path / "pid")])

    def has_exited():
        try:
            return ") Z" in Path("/proc", (tmp_path / "pid").read_text(), "stat").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    wait_until(has_exited)


def test_command_succeeds_while_its_background_process_holds_the_pipes():
    code = "print('x')\nif not os.fork(): time.sleep(600)"
    assert translate_lines(code, ["a"])[0].text == "x"


@pytest.fixture
def command_project(project):
    (project.directory / "reverse.py").write_text(SCRIPT)
    command = [sys.executable, "-S", "reverse.py"]
    return project.configure(
        pretrained={"program": {"type": "command", "direction": "pt-zh", "command": command}},
        recipes={"program": {"generator": "program"}},
        experiments=[
            {
                "method": "synthetic-target",
                "direction": "pt-zh",
                "ratios": [1],
                "recipes": ["program"],
            }
        ],
        decoding={"shards": 2},
    )


def generate_shards(project):
    """Generate both shards, and return how many times the command has started in all."""
    project.run_jobs(*(f"shards/{GENERATOR}/beam/block-0.part-{i}-of-2" for i in (1, 2)))
    return len((project.directory / "starts").read_text())


def test_command_generator_keeps_finished_shards_until_its_script_changes(command_project):
    project = command_project
    (project.directory / "fail").touch()
    with pytest.raises(SynthmtError, match="after 0 of 50 lines: quota exceeded"):
        generate_shards(project)
    assert generate_shards(project) == 3
    pairs = list(read_shard(project.results / f"shards/{GENERATOR}/beam/block-0.part-1-of-2.tsv"))
    originals = project.read_corpus("mono.pt")[:50]
    assert pairs == [(line, Translation(line[::-1], None, False)) for line in originals]

    project.configure(
        pretrained={"program": {"timeout": 99}}, decoding={"beam": 5, "precision": "float32"}
    )
    assert generate_shards(project) == 3
    (project.directory / "reverse.py").write_text(f"{SCRIPT}\n")
    assert generate_shards(project) == 5


def test_command_generates_training_data_and_translates_a_test_set(command_project):
    project = command_project
    model = project.train("pt-zh/synthetic-target/1-1/program/round-1/seed-1")
    assert model["data"][1]["generator"].endswith(GENERATOR)
    assert model["data"][1]["pairs"] == 100
    project.run_jobs(f"scores/{GENERATOR}/news")
    translations = read_lines(project.results / f"scores/{GENERATOR}/news/translation.txt")
    assert translations == [line[::-1] for line in project.read_corpus("test/news.pt")]


def test_translate_command_runs_a_program_only_inside_its_study(command_project):
    project = command_project
    project.run_jobs(f"models/{GENERATOR}")
    directory = project.results / "models" / GENERATOR
    assert project.run_cli("translate", directory, stdin="abc\n") == "cba\n"
    directory.rename(project.directory / "received")
    assert "runs only from" in project.run_cli("translate", "received", stdin="abc\n", fails=True)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["no-such-program"], "install it"),
        ("python reverse.py", "write each word as an entry of a list"),
        (["reverse.py"], "put its interpreter before it"),
        ([sys.executable, "revers.py"], "there is no such file"),
    ],
)
def test_check_job_rejects_a_command_that_cannot_start(command_project, command, expected):
    command_project.configure(pretrained={"program": {"command": command}})
    with pytest.raises(SynthmtError, match=rf"pretrained\.program.*cannot run .*{expected}"):
        command_project.run_jobs("check")
