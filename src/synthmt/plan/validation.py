"""Checks that an experiment's keys suit its method."""

from synthmt.config.experiments import Experiment
from synthmt.config.schema import Study
from synthmt.errors import SynthmtError, suggest_choice
from synthmt.plan.methods import METHODS

# The literature's names for the methods, without hyphens.
COMMON_METHOD_NAMES = {
    "backtranslation": "synthetic-source",
    "bt": "synthetic-source",
    "forwardtranslation": "synthetic-target",
    "ft": "synthetic-target",
    "iterativebacktranslation": "iterative",
}


def validate_experiment(study: Study, experiment: Experiment) -> None:
    """Raise SynthmtError if `experiment` lacks a key that its method needs, or has another."""
    direction = study.parse_direction(experiment.direction)
    _require_known_method(experiment.method)
    _validate_method_keys(experiment)
    test_sets = study.list_test_sets(direction)
    if not test_sets:
        raise SynthmtError(f"no set under corpora.test serves {direction}")
    if experiment.method == "external":
        _validate_external_system(study, experiment, test_sets)


def _require_known_method(name: str) -> None:
    known_names = ["baseline", "external", *METHODS]
    if name in known_names:
        return
    if own_name := COMMON_METHOD_NAMES.get("".join(filter(str.isalpha, name.lower()))):
        raise SynthmtError(f"unknown method `{name}`: write `method: {own_name}`, its name here")
    raise SynthmtError(f"unknown method `{name}`: {suggest_choice(name, known_names)}")


def _validate_method_keys(experiment: Experiment) -> None:
    name, method = experiment.method, METHODS.get(experiment.method)
    if method and not experiment.ratios:
        raise SynthmtError(f"{name} needs `ratios`, such as [1:1, 1:3]")
    given_keys = experiment.model_fields_set
    is_misplaced = {
        "ratios": not method and experiment.ratios,
        "recipes": not method and "recipes" in given_keys,
        "rounds": not (method and method.takes_rounds) and experiment.rounds > 1,
        "backward": not (method and method.takes_backward) and "backward" in given_keys,
        "system": name != "external" and experiment.system,
        "translations": name != "external" and experiment.translations,
    }
    for key, misplaced in is_misplaced.items():
        if misplaced:
            raise SynthmtError(f"{name} takes no `{key}`: remove that key")


def _validate_external_system(study: Study, experiment: Experiment, test_sets: list[str]) -> None:
    system = experiment.system
    if not system:
        raise SynthmtError(
            "external needs `system`: a model under `pretrained`, or a name for its `translations`"
        )
    for test_set, path in experiment.translations.items():
        if test_set not in test_sets:
            raise SynthmtError(
                f"translations.{test_set}: no such test set for {experiment.direction}: "
                + suggest_choice(test_set, test_sets)
            )
        if study.find_translation_file(system, experiment.direction, test_set) != path:
            raise SynthmtError(f"system `{system}` has two files for {test_set}: rename one")
    pretrained = study.pretrained.get(system)
    if experiment.translations and pretrained:
        raise SynthmtError(f"system `{system}` is also under `pretrained`: choose another name")
    if not experiment.translations and not pretrained:
        raise SynthmtError(
            f"system `{system}` has no `translations`, and is not under `pretrained`: "
            + suggest_choice(system, study.pretrained)
        )
    if pretrained and pretrained.direction not in (None, experiment.direction):
        raise SynthmtError(
            f"system `{system}` translates {pretrained.direction}, not {experiment.direction}"
        )
