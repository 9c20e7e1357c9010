"""From study files to a validated study, or to a short message that names the key and the fix."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from synthmt.config.schema import Study
from synthmt.errors import SynthmtError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_PROBLEMS_SHOWN = 5


class TextLoader(yaml.SafeLoader):
    """Reads scalars as text for Pydantic to convert. YAML 1.1 makes 63 of 1:3 and False of no."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"`{key.value}` is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return node


def load_study(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Study:
    """Return the study of `files` and then `overrides`, each merged into those before."""
    data: dict[str, Any] = {}
    for mapping in (*map(read_yaml, files), overrides or {}):
        data = merge_mappings(data, mapping)
    try:
        study = Study.model_validate(data)
        problems = list(find_missing_files(study))
    except ValidationError as error:
        # When a list's entry fails, Pydantic also calls the list too short.
        errors = [e for e in error.errors() if e["type"] != "too_short" or not e["input"]]
        problems = [describe_validation_error(details) for details in errors]
    if problems:
        listed = "".join(f"\n  {problem}" for problem in problems[:MAX_PROBLEMS_SHOWN])
        raise SynthmtError(f"in {', '.join(map(str, files))}:{listed}")
    return study


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in the study file `path`, with every scalar as text."""
    if not path.is_file():
        raise SynthmtError(f"there is no study file {path}: name yours with --configfile")
    if path.stat().st_size > MAX_BYTES:
        raise SynthmtError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a study file")
    try:
        loader = TextLoader(path.read_bytes())
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise SynthmtError(f"{path} must hold the keys name, corpora and experiments")
        _limit_alias_expansion(root, path)
        return dict(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SynthmtError(f"{path}{line}: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise SynthmtError(f"{path}, byte {error.position}: not UTF-8 text") from None


def _limit_alias_expansion(root: yaml.Node, path: Path) -> None:
    pending = [root]
    for _ in range(MAX_VALUES):
        node = pending.pop()
        if isinstance(node, yaml.MappingNode):
            pending += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value
        if not pending:
            return
        if len(pending) > MAX_VALUES:
            break
    raise SynthmtError(f"{path} expands to over {MAX_VALUES:,} values: check its aliases")


def merge_mappings(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with `overrides` merged in recursively. A list is replaced whole."""
    result = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merge_mappings(base[key], value) if nested else value
    return result


def describe_validation_error(error: ErrorDetails) -> str:
    """Return Pydantic's `error` as "key: problem", with list indices counted from 1."""
    parts = [part for part in error["loc"] if part not in ("", "[key]")]
    if parts[:1] == ["corpora"]:  # Most entries there are a single source, not a list.
        parts = [part for part in parts if part != 0]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in parts)
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        problem = "this key is required"
    elif error["type"] == "too_short":
        problem = "needs at least one entry"
    elif error["type"] in ("model_type", "dict_type"):
        problem = f"expected keys and values, such as {{key: value}}, not `{error['input']}`"
    else:
        problem = f"{error['msg'].removeprefix('Input ')}, not `{error['input']}`"
    return f"{key[1:]}: {problem}" if key else problem


def find_missing_files(study: Study) -> Iterator[str]:
    """Yield a message for each file that `study` names and that cannot be read."""
    paths = [(f"corpora.{key}", source.path) for key, source in study.corpora.iter_sources()]
    for name, model in study.pretrained.items():
        files = model.list_files()
        paths += [(f"pretrained.{name}", file) for file in files]
    for number, experiment in enumerate(study.experiments, 1):
        key = f"experiments[{number}].translations"
        paths += [(f"{key}.{name}", path) for name, path in experiment.translations.items()]
    for key, path in paths:
        if path and not (path.is_file() and os.access(path, os.R_OK)):
            yield f"{key}: cannot read the file {path} (relative paths start at {Path.cwd()})"
