"""Random answers for simulated participants. They are valid, and pass every check."""

import math
from contextlib import suppress
from statistics import NormalDist

import numpy as np

from surveys.questions.base import AcceptedAnswersQuestion, Input, ItemRating, Question
from surveys.questions.choices import OTHER_OPTION, MultipleChoice, RankingQuestion
from surveys.questions.numbers import Number
from surveys.wording import Say

SIMULATED_TEXT = "A simulated answer."
_DEFAULT_VALUES_BY_KIND = {"number": "1", "slider": "1", "tick": "1"}
_DEFAULT_RANGE_WIDTH = 10
"""The width of the range that is sampled when a number question lacks a bound."""
_LATENT_SCALE_WIDTH = 6
"""A rating scale spans latent values from -3 to 3."""


def simulate_answer(
    question: Question, translate: Say, attitude: float, rng: np.random.Generator, effect: float = 0
) -> dict[str, str]:
    """Return form values. `attitude` is a standard normal trait that correlates a participant's ratings.

    `effect` is added to the latent normal variable of each rating and number, except in a check.
    """
    inputs = question.inputs(translate)
    if isinstance(question, Number):
        return {question.id: _simulate_number(question, 0 if question.check else effect, rng)}
    if isinstance(question, RankingQuestion):
        ranks = rng.permutation(len(inputs)) + 1
        return {control.name: str(rank) for control, rank in zip(inputs, ranks, strict=True)}
    if isinstance(question, MultipleChoice):
        return _simulate_multiple_choice(question, inputs, rng)
    if isinstance(question, AcceptedAnswersQuestion) and (question.accept or inputs[0].kind == "radios"):
        return _simulate_single_choice(question, inputs, rng)
    if ratings := list(question.iter_ratings({})):
        return {
            control.name: _simulate_rating(control, rating, attitude + effect, rng)
            for control, rating in zip(inputs, ratings, strict=True)
        }
    return {control.name: _simulate_input(control, effect, rng) for control in inputs}


def _sample_index(count: int, effect: float, rng: np.random.Generator) -> int:
    """Sample from range(count): uniformly, or by the quantile of a normal variable with mean `effect`."""
    if not effect:
        return int(rng.integers(count))
    return min(int(NormalDist().cdf(rng.normal(effect)) * count), count - 1)


def _simulate_number(question: Number, effect: float, rng: np.random.Generator) -> str:
    lower_bounds = [bound for bound in (question.least, question.accept_from) if bound is not None]
    upper_bounds = [bound for bound in (question.most, question.accept_to) if bound is not None]
    minimum = max(lower_bounds, default=min([_DEFAULT_RANGE_WIDTH, *upper_bounds]) - _DEFAULT_RANGE_WIDTH)
    maximum = max(minimum, min(upper_bounds, default=minimum + _DEFAULT_RANGE_WIDTH))
    integer_count = math.floor(maximum) - math.ceil(minimum) + 1
    if integer_count > 0:
        return str(math.ceil(minimum) + _sample_index(integer_count, effect, rng))
    return f"{minimum + (maximum - minimum) * NormalDist().cdf(effect):.9f}"


def _simulate_single_choice(
    question: AcceptedAnswersQuestion, inputs: list[Input], rng: np.random.Generator
) -> dict[str, str]:
    options = question.accept or question.get_possible_answers()
    choice = options[rng.integers(len(options))]
    values = {question.id: choice}
    if choice == OTHER_OPTION:
        values.update({control.name: SIMULATED_TEXT for control in inputs[1:]})
    return values


def _simulate_multiple_choice(
    question: MultipleChoice, inputs: list[Input], rng: np.random.Generator
) -> dict[str, str]:
    input_by_option = dict(zip(question.get_possible_answers(), inputs, strict=True))
    # In random order, but with the accepted options first.
    options = sorted(input_by_option, key=lambda option: (option not in question.accept, rng.random()))
    if question.check in ("attention", "comprehension"):
        selected_count = len(question.accept)
    else:
        max_count = min(question.most or len(options), len(options))
        selected_count = int(rng.integers(question.least, max_count + 1))
    selected_inputs = [input_by_option[option] for option in options[:selected_count]]
    return {control.name: "1" if control.kind == "tick" else SIMULATED_TEXT for control in selected_inputs}


def _simulate_rating(control: Input, rating: ItemRating, attitude: float, rng: np.random.Generator) -> str:
    latent_value = attitude + rng.standard_normal()
    if rating.is_reverse_scored:
        latent_value = -latent_value
    midpoint = (rating.point_count + 1) / 2
    point = round(midpoint + latent_value * rating.point_count / _LATENT_SCALE_WIDTH)
    point = min(max(point, 1), rating.point_count)
    return _sort_option_values(control)[point - 1] if control.options else str(point)


def _sort_option_values(control: Input) -> list[str]:
    """Return the values in ascending order or, if they are not numbers, in display order."""
    values = [value for value, _label in control.options]
    with suppress(ValueError):
        return sorted(values, key=float)
    return values


def _simulate_input(control: Input, effect: float, rng: np.random.Generator) -> str:
    if not control.options:
        return _DEFAULT_VALUES_BY_KIND.get(control.kind, SIMULATED_TEXT)
    if control.kind == "scale":
        return _sort_option_values(control)[_sample_index(len(control.options), effect, rng)]
    value, _label = control.options[rng.integers(len(control.options))]
    return value
