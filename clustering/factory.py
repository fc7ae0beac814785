"""Construction of an algorithm and its display settings from command-line or API arguments."""

from collections.abc import Iterable, Mapping

from pydantic import BaseModel, ValidationError

from clustering.algorithms import ALGORITHMS
from clustering.base import Algorithm
from clustering.representations import Display
from clusterstudy.common.errors import InputError, format_field_path, format_validation_error


def parse_key_values(assignments: Iterable[str]) -> dict[str, str]:
    parameters = {}
    for assignment in assignments:
        key, separator, value = assignment.partition("=")
        if not separator:
            raise InputError(f'A parameter must have the form KEY=VALUE, got "{assignment}".')
        parameters[key.strip()] = value.strip()
    return parameters


def create_algorithm(name: str, parameters: Mapping[str, object]) -> tuple[Algorithm, Display]:
    """Create the algorithm registered as `name`. `parameters` may also contain fields of `Display`."""
    if name not in ALGORITHMS:
        raise InputError(f'There is no algorithm "{name}". Choose one of {", ".join(ALGORITHMS)}.')
    algorithm_class = ALGORITHMS[name]
    allowed_keys = [*algorithm_class.model_fields, *Display.model_fields]
    for key in parameters:
        if key not in allowed_keys:
            raise InputError(f'{name} has no parameter "{key}". Choose one of {", ".join(allowed_keys)}.')
    return _validate_parameters(algorithm_class, parameters), _validate_parameters(Display, parameters)


def _validate_parameters[M: BaseModel](model: type[M], parameters: Mapping[str, object]) -> M:
    field_values = {key: value for key, value in parameters.items() if key in model.model_fields}
    try:
        return model.model_validate(field_values)
    except ValidationError as error:
        messages = (
            format_validation_error(details, format_field_path(details["loc"])) for details in error.errors()
        )
        raise InputError("\n".join(messages)) from None


def parse_algorithm_spec(spec: str, seed: int = 0) -> Algorithm:
    """Parse "name" or "name:key=value,key=value". `seed` is the default seed of a randomised algorithm."""
    name, _, assignments = spec.partition(":")
    parameters: dict[str, object] = {}
    if name in ALGORITHMS and "seed" in ALGORITHMS[name].model_fields:
        parameters["seed"] = seed
    parameters.update(parse_key_values(filter(None, assignments.split(","))))
    algorithm, _display = create_algorithm(name, parameters)
    return algorithm
