"""The JSON Schema that editors check a study file against. `make schema` writes it to config/."""

import json
from typing import Any, get_args

from synthmt.config.schema import Study
from synthmt.config.settings import PresetName
from synthmt.config.training import TrainingPresetName


def build_editor_schema() -> str:
    """Return the schema as JSON text."""
    schema = _add_shorthands(Study.model_json_schema())
    definitions = schema["$defs"]
    for name, short in (
        ("Source", {"type": "string"}),
        ("Architecture", {"enum": get_args(PresetName)}),
        ("Training", {"enum": get_args(TrainingPresetName)}),
    ):
        definitions[name] = {"anyOf": [short, definitions[name]]}
    return json.dumps(schema, separators=(",", ":")) + "\n"


def _add_shorthands(node: Any) -> Any:
    """Return the schema `node`, with one entry allowed wherever a list is."""
    if isinstance(node, list):
        return list(map(_add_shorthands, node))
    if not isinstance(node, dict):
        return node
    node = {key: _add_shorthands(value) for key, value in node.items() if key != "title"}
    return {"anyOf": [node["items"], node]} if node.get("type") == "array" else node


if __name__ == "__main__":
    print(build_editor_schema(), end="")
