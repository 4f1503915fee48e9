"""The survival support vector machine: ranking or regression, linear or with a Gaussian kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from theramark.arrays import Floats
from theramark.errors import LimitError
from theramark.models.kernel import KernelPredictor
from theramark.models.pipeline import Predictor
from theramark.survival.family import Family, Observed, Point
from theramark.survival.settings import Kernel, Objective
from theramark.survival.svm_solver import solve_path

ALPHAS = tuple(2.0**power for power in range(-12, 13, 2))
# A kernel fit takes time in proportion to the cube of the patients.
MOST_KERNEL_PATIENTS = 1000


@dataclass(frozen=True)
class Svm(Family):
    """The risk is minus the machine's output, which for regression is the log of a time."""

    objectives: tuple[Objective, ...] = ("ranking", "regression")
    kernels: tuple[Kernel, ...] = ("linear", "rbf")

    def paths(self, data: Observed) -> list[list[Point]]:
        kernels = [kernel for kernel in self.kernels if kernel == "linear" or len(data) <= MOST_KERNEL_PATIENTS]
        if not kernels:
            raise LimitError(f"A kernel SVM takes at most {MOST_KERNEL_PATIENTS} patients. Use the linear one.")
        return [
            [{"kernel": kernel, "objective": objective, "alpha": alpha} for alpha in ALPHAS]
            for kernel in kernels
            for objective in self.objectives
        ]

    def score_path(self, training: Observed, values: Floats, path: Sequence[Point], seed: int) -> Floats:
        weights, intercepts = _solve(training, path[0], [point["alpha"] for point in path])
        inputs = training.scaled(values)
        if path[0]["kernel"] == "rbf":
            inputs = _similarity(inputs, training.scaled(training.values))
        risks: Floats = weights @ inputs.T + intercepts[:, None]
        return risks

    def fit(self, training: Observed, point: Point, seed: int) -> Predictor:
        weights, intercepts = _solve(training, point, [*(a for a in ALPHAS if a < point["alpha"]), point["alpha"]])
        if np.isnan(intercepts[-1]) or np.isnan(weights[-1]).any():
            raise ArithmeticError("the SVM did not converge")
        if point["kernel"] == "linear":
            return training.linear(weights[-1], intercepts[-1])
        return KernelPredictor(
            rows=training.scaled(training.values),
            weights=weights[-1],
            intercept=intercepts[-1],
            gamma=1 / training.values.shape[1],
            centre=training.centre,
            scale=training.scale,
        )


def _solve(training: Observed, point: Point, alphas: Sequence[float]) -> tuple[Floats, Floats]:
    """The risk's weights (on features, or on training patients for a kernel) and intercept, at each alpha."""
    scaled = training.scaled(training.values)
    # Both machines are linear on a basis with no more columns than there are patients.
    if point["kernel"] == "linear":
        left, lengths, right = np.linalg.svd(scaled, full_matrices=False)
        basis, to_weights = left * lengths, right
    else:
        spectrum, vectors = np.linalg.eigh(_similarity(scaled, scaled))
        kept = spectrum > 1e-13 * spectrum[-1]
        basis, to_weights = vectors[:, kept] * np.sqrt(spectrum[kept]), (vectors[:, kept] / np.sqrt(spectrum[kept])).T
    ranking = point["objective"] == "ranking"
    if not ranking:
        basis = np.column_stack([basis, np.ones(len(basis))])
    # A time of zero has no logarithm, and means "before the first time that could be recorded".
    log_time = np.log(np.maximum(training.time, training.time[training.time > 0].min(initial=np.inf) / 2))
    rank = 2 * np.unique(training.time, return_inverse=True)[1] + ~training.event
    solved = -solve_path(np.ascontiguousarray(basis), log_time, rank, training.event, np.array(alphas), ranking)
    return solved[:, : len(to_weights)] @ to_weights, np.zeros(len(alphas)) if ranking else solved[:, -1]


def _similarity(rows: Floats, training_rows: Floats) -> Floats:
    similarity: Floats = np.exp(-cdist(rows, training_rows, "sqeuclidean") / rows.shape[1])
    return similarity
