"""Sizes as the generator tracks them: a number, a symbol, or a product such as "2*b*s"."""

import math
from collections.abc import Iterable, Sequence

Dim = int | str
Shape = Sequence[Dim]

# The sizes that a feed chooses. Any other name is a size that only the running graph knows.
PAST = "p"
SYMBOLS = ("b", "s", "t", PAST)


class UnfitError(Exception):
    """The motif cannot be built from these values, or at this opset."""


def require(condition: object) -> None:
    if not condition:
        raise UnfitError


def fixed(dim: Dim) -> int:
    if isinstance(dim, str):
        raise UnfitError
    return dim


def factors(dim: Dim) -> list[Dim]:
    return [int(part) if part.isdigit() else part for part in str(dim).split("*")]


def product(dims: Iterable[Dim]) -> Dim:
    parts = [part for dim in dims for part in factors(dim)]
    number = math.prod(part for part in parts if isinstance(part, int))
    names = sorted(part for part in parts if isinstance(part, str))
    if not names or number == 0:
        return number
    return "*".join(names if number == 1 else [str(number), *names])


def broadcast(*shapes: Shape) -> list[Dim]:
    rank = max(len(shape) for shape in shapes)
    result: list[Dim] = []
    for axis in range(-rank, 0):
        larger = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        require(len(larger) <= 1)
        result.append(larger.pop() if larger else 1)
    return result


def replaced(shape: Shape, axis: int, dim: Dim) -> list[Dim]:
    result = list(shape)
    result[axis] = dim
    return result
