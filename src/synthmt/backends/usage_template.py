"""The part of an export's model card that shows how to run it without synthmt."""

from pathlib import Path

from synthmt.languages import lowercase_text


def render_usage(template_path: Path, source_language: str, **values: object) -> str:
    """Return the Jinja template at `template_path`, filled with `values` and `has_dotless_i`."""
    import jinja2

    template = jinja2.Template(
        template_path.read_text("utf-8"), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    has_dotless_i = lowercase_text("I", source_language) != "i"
    return str(template.render(has_dotless_i=has_dotless_i, **values))
