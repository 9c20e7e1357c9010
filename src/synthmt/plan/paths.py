"""Nodes to paths and back. A path fully describes its node, so it builds even if it is unlisted.

models/pt-zh/baseline/seed-1
models/pt-zh/synthetic-source/1-3/pretrain/round-1/seed-1[/first]
models/zh-pt/bootstrap/1-1-2-3/mix/round-3/seed-1
models/pt-zh/self-training/1-3/mix/backward-pretrain-joint/round-1/seed-1
models/variants/<variant>/<any of the above>
synthetic/<generator>/1-3[-after-1-1][-of-<N>][-authentic]/mix/seed-1
shards/<generator>/beam[-seed-1][-of-<N>][-authentic|-dev|-pool-<pool>]/block-0.part-1-of-2
"""

import re
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, cast

from synthmt.config.experiments import MAX_ROUNDS
from synthmt.config.recipes import SearchName, SearchStrategy
from synthmt.config.values import NO_SYNTHETIC, Ratio
from synthmt.config.variants import DEFAULT_VARIANT
from synthmt.errors import SynthmtError
from synthmt.plan.graph import Plan
from synthmt.plan.methods import METHODS
from synthmt.plan.nodes import (
    Arm,
    ExternalTranslations,
    Generator,
    IdentityGenerator,
    InputText,
    Model,
    PretrainedModel,
    ProvidedPairs,
    Shard,
    SyntheticSet,
    System,
)
from synthmt.plan.regimes import train_baseline

RATIO = r"(?:all|1(?:-(?:[\d.]+|all))+)"
SEED = r"seed-(?P<seed>[1-9]\d{0,9})"
DIRECTION = r"(?:variants/(?P<variant>[^/]+)/)?(?P<direction>[^/]+)"
TEXT = r"(?:-of-(?P<authentic_pairs>[1-9]\d*))?(?:-(?P<split>authentic|dev))?"
BASELINE_PATH = re.compile(rf"{DIRECTION}/baseline/{SEED}")
NAMED_PATH = re.compile(
    r"(?P<direction>[^/]+)/(?P<kind>pretrained|provided|external)/(?P<name>[^/]+)"
)
IDENTITY_PATH = re.compile(r"(?P<direction>[^/]+)/identity")
ARM_PATH = re.compile(
    rf"{DIRECTION}/(?P<method>[^/]+)/(?P<ratios>{RATIO})/(?P<recipe>[^/]+)"
    rf"(?:/backward-(?P<backward>[^/]+))?/round-(?P<round>[1-9]\d*)/{SEED}(?P<first>/first)?"
)
SYNTHETIC_PATH = re.compile(
    rf"(?P<generator>.+)/(?P<stop>{RATIO})(?:-after-(?P<start>{RATIO}))?{TEXT}"
    rf"/(?P<recipe>[^/]+)/{SEED}"
)
SHARD_PATH = re.compile(
    r"(?P<generator>.+)/(?:(?P<search>beam|greedy|sampling)|top-(?P<top_k>\d+))"
    rf"(?:-seed-(?P<seed>\d+))?{TEXT}(?:-pool-(?P<pool>[^/]+))?"
    r"/(?:all|block-(?P<block>\d+))\.part-(?P<part>[1-9]\d*)-of-(?P<count>[1-9]\d*)"
)


def format_node_path(plan: Plan, node: Generator | System) -> str:
    """Return the path of `node`, a model or another generator or system, within its area."""
    match node:
        case PretrainedModel():
            return f"{node.direction}/pretrained/{node.name}"
        case ProvidedPairs():
            return f"{node.direction}/provided/{node.name}"
        case ExternalTranslations():
            return f"{node.direction}/external/{node.name}"
        case IdentityGenerator():
            return f"{node.direction}/identity"
    model = plan.models.get(node, node)
    arm = model.arm
    segments = [] if arm.variant.name == DEFAULT_VARIANT else ["variants", arm.variant.name]
    segments += [str(arm.direction), arm.method]
    if arm.method != "baseline":
        segments += [_format_chain(*arm.earlier_ratios, arm.ratio), arm.recipe.name]
        if arm.backward:
            segments.append(f"backward-{arm.backward.name}")
        segments.append(f"round-{arm.total_rounds}")
    segments.append(f"seed-{arm.seed}")
    if model.is_first_stage:
        segments.append("first")
    return "/".join(segments)


def format_synthetic_path(plan: Plan, synthetic: SyntheticSet) -> str:
    """Return the path of `synthetic` under synthetic/."""
    lines = _format_chain(synthetic.stop)
    if synthetic.start != NO_SYNTHETIC:
        lines += f"-after-{_format_chain(synthetic.start)}"
    # Recipes that generate alike share the set, whose path names the first of them.
    recipe_name = next(
        name
        for name, recipe in plan.study.all_recipes.items()
        if (recipe.search_strategy, recipe.pool, recipe.filters)
        == (synthetic.search, synthetic.text.pool, synthetic.filters)
    )
    generator = format_node_path(plan, synthetic.generator)
    return f"{generator}/{lines}{_format_text(synthetic.text)}/{recipe_name}/seed-{synthetic.seed}"


def format_shard_path(plan: Plan, shard: Shard) -> str:
    """Return the path of `shard` under shards/, without a suffix."""
    search = f"{shard.search}-seed-{shard.seed}" if shard.seed else str(shard.search)
    text = _format_text(shard.text) + (f"-pool-{shard.text.pool}" if shard.text.pool else "")
    block = "all" if shard.block is None else f"block-{shard.block}"
    part = f"part-{shard.index + 1}-of-{shard.count}"
    return f"{format_node_path(plan, shard.generator)}/{search}{text}/{block}.{part}"


def parse_model_path(plan: Plan, path: str) -> Model | PretrainedModel:
    """Return the model at `path` under models/; raise SynthmtError if `path` describes none."""
    if (match := NAMED_PATH.fullmatch(path)) and match["kind"] == "pretrained":
        direction = plan.study.parse_direction(match["direction"])
        return plan.resolve_pretrained(match["name"]).select_direction(direction)
    if match := BASELINE_PATH.fullmatch(path):
        return train_baseline(_parse_baseline_arm(plan, match))
    match = ARM_PATH.fullmatch(path)
    method = METHODS.get(match["method"]) if match else None
    if not match or not method or bool(match["backward"]) != method.takes_backward:
        raise _build_path_error("model", path, "DIRECTION/METHOD/1-3/RECIPE/round-1/seed-1")
    *earlier_ratios, ratio = _parse_chain(match["ratios"])
    if earlier_ratios and not method.is_chained:
        raise SynthmtError(f"{method.name} takes one ratio, such as 1-3, not {match['ratios']}")
    arm = replace(
        _parse_baseline_arm(plan, match),
        method=method.name,
        ratio=ratio,
        recipe=plan.resolve_recipe(match["recipe"]),
        round=min(int(match["round"]), MAX_ROUNDS) if method.takes_rounds else 1,
        earlier_ratios=tuple(earlier_ratios),
        backward=plan.resolve_recipe(match["backward"]) if method.takes_backward else None,
    )
    if arm.total_rounds != int(match["round"]):
        raise SynthmtError(f"`{path}` must have round-{arm.total_rounds}")
    model = method(arm)
    if not match["first"]:
        return model
    if not isinstance(model.parent, Model):
        raise SynthmtError(f"recipe `{arm.recipe.name}` has no first stage")
    return model.parent


def parse_system_path(plan: Plan, path: str) -> System:
    """Return the system at `path` under scores/."""
    if (match := NAMED_PATH.fullmatch(path)) and match["kind"] == "external":
        return ExternalTranslations(match["name"], plan.study.parse_direction(match["direction"]))
    return parse_model_path(plan, path)


def parse_synthetic_path(plan: Plan, path: str) -> SyntheticSet:
    """Return the synthetic set at `path` under synthetic/."""
    match = SYNTHETIC_PATH.fullmatch(path)
    if not match:
        raise _build_path_error("synthetic set", path, "GENERATOR/1-3/RECIPE/seed-1")
    recipe = plan.resolve_recipe(match["recipe"]).settings
    start = _parse_chain(match["start"])[-1] if match["start"] else NO_SYNTHETIC
    stop = _parse_chain(match["stop"])[-1]
    if start >= stop:
        raise SynthmtError(f"there are no lines after {start} and up to {stop}")
    return SyntheticSet(
        generator=_parse_generator_path(plan, match["generator"]),
        text=_parse_text(match, recipe.pool),
        start=start,
        stop=stop,
        search=recipe.search_strategy,
        filters=recipe.filters,
        seed=int(match["seed"]),
    )


def parse_shard_path(plan: Plan, path: str) -> Shard:
    """Return the shard at `path` under shards/."""
    match = SHARD_PATH.fullmatch(path)
    if not match:
        raise _build_path_error("shard", path, "GENERATOR/beam/block-0.part-1-of-2")
    search = SearchStrategy(cast(SearchName, match["search"]))
    if match["top_k"]:
        search = SearchStrategy("top-k", int(match["top_k"]))
    return Shard(
        generator=parse_model_path(plan, match["generator"]),
        text=_parse_text(match, match["pool"]),
        search=search,
        seed=int(match["seed"] or 0),
        block=int(match["block"]) if match["block"] else None,
        index=int(match["part"]) - 1,
        count=int(match["count"]),
    )


def _parse_baseline_arm(plan: Plan, match: re.Match[str]) -> Arm:
    direction = plan.study.parse_direction(match["direction"])
    variant = plan.resolve_variant(match["variant"] or DEFAULT_VARIANT)
    return Arm("baseline", direction, int(match["seed"]), variant)


def _parse_generator_path(plan: Plan, path: str) -> Generator:
    if (match := NAMED_PATH.fullmatch(path)) and match["kind"] == "provided":
        return plan.resolve_provided_pairs(match["name"])
    if match := IDENTITY_PATH.fullmatch(path):
        return IdentityGenerator(plan.study.parse_direction(match["direction"]))
    return parse_model_path(plan, path)


def _format_text(text: InputText) -> str:
    subset = f"-of-{text.authentic_pairs}" if text.authentic_pairs else ""
    return f"{subset}-{text.split}" if text.split else subset


def _parse_text(match: re.Match[str], pool: str | None) -> InputText:
    authentic_pairs = int(match["authentic_pairs"]) if match["authentic_pairs"] else None
    return InputText(pool, cast(Any, match["split"]), authentic_pairs)


def _format_chain(*ratios: Ratio) -> str:
    """Return what each round adds, in Santos's notation: 1:1, 1:3, 1:6 is 1-1-2-3."""
    increments = [Ratio(b.factor - a.factor).number for a, b in pairwise((NO_SYNTHETIC, *ratios))]
    return "all" if increments == ["all"] else "-".join(["1", *increments])


def _parse_chain(text: str) -> list[Ratio]:
    increments = [Ratio.parse(number).factor for number in text.removeprefix("1-").split("-")]
    if any(increment.is_infinite() for increment in increments[:-1]):
        raise SynthmtError(f"`all` can only end a chain of ratios, unlike in {text}")
    return [Ratio(total) for total in accumulate(increments)]


def _build_path_error(kind: str, path: str, pattern: str) -> SynthmtError:
    return SynthmtError(f"`{path}` is not the path of a {kind}, which has the form {pattern}")
