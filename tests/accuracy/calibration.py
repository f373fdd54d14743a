"""Fits the logistic regression of src/search/confidence.c, by Newton's method."""
import collections
import math

STEPS = 10
RIDGE = 1.0

Case = tuple[bool, tuple[float, ...]]  # whether the best stack is right, and its features


def solve(matrix: list[list[float]], values: list[float]) -> list[float]:
    """The matrix is positive definite, so no pivot is needed."""
    rows = [[*row, value] for row, value in zip(matrix, values)]
    for index, pivot in enumerate(rows):
        pivot[:] = [entry / pivot[index] for entry in pivot]
        for row in rows:
            if row is not pivot:
                row[:] = [entry - row[index] * unit for entry, unit in zip(row, pivot)]
    return [row[-1] for row in rows]


def fit(cases: collections.Counter[Case], known: list[float], size: int) -> list[float]:
    """The weights of `size` more features, after those whose weights are known."""
    weights = [0.0] * size
    for _ in range(STEPS):
        slope = [-RIDGE * weight for weight in weights]
        curvature = [[RIDGE * (i == j) for j in range(size)] for i in range(size)]
        for (is_right, features), count in sorted(cases.items()):
            chance = 1 / (1 + math.exp(-sum(w * f for w, f in zip(known + weights, features))))
            features = features[len(known):len(known) + size]
            for i, feature in enumerate(features):
                if feature:
                    slope[i] += count * (is_right - chance) * feature
                    spread = count * chance * (1 - chance) * feature
                    curvature[i] = [entry + spread * f for entry, f in zip(curvature[i], features)]
        weights = [weight + step for weight, step in zip(weights, solve(curvature, slope))]
    return known + weights
