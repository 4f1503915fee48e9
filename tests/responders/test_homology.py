import numpy as np
import pytest
from ripser import ripser
from scipy.spatial.distance import pdist, squareform

from theramark.models.topology.homology import rips_bars
from theramark.models.topology.stable_rank import draw_bars, fit_grid, mean_curves


def euclidean(points):
    return squareform(pdist(points))


def two_sides(random):
    """Nearly a complete bipartite graph, which holds about as many live loops as 32 points can."""
    side = np.arange(32) % 2
    noise = squareform(random.random(32 * 31 // 2))
    return (noise + 1 + 2 * (side[:, None] == side)) * (1 - np.eye(32))


SPACES = {
    "plane": lambda random: euclidean(random.normal(size=(53, 2))),
    "high-dimensional": lambda random: euclidean(random.normal(size=(53, 500))),
    "long run": lambda random: euclidean(random.normal(size=(160, 10))),
    "tied": lambda random: euclidean(random.integers(0, 3, (53, 5))),
    "zero distances": lambda random: euclidean(random.normal(size=(18, 4))[random.integers(0, 18, 53)]),
    "all zero": lambda random: np.zeros((40, 40)),
    "all equal": lambda random: 1 - np.eye(40),
    "not a metric": lambda random: squareform(random.integers(0, 12, 45 * 22)),
    "bipartite": two_sides,
}


@pytest.mark.parametrize("points", [3, 9, 30, 32])
@pytest.mark.parametrize("space", SPACES)
def test_bars_equal_ripsers(space, points):
    random = np.random.default_rng(points)
    distances = SPACES[space](random).astype(np.float32)
    bars, subsets = draw_bars(distances, 40, points, random)
    for row, subset in enumerate(subsets):
        merges, loops = ripser(distances[np.ix_(subset, subset)], distance_matrix=True)["dgms"]
        assert bars.merges[row][bars.merges[row] > 0].tolist() == merges[:-1, 1].tolist()
        assert sorted(bars.loops[bars.starts[row] : bars.starts[row + 1]].tolist()) == sorted(loops.tolist())


def test_a_square_has_one_loop_from_its_side_to_its_diagonal():
    bars = rips_bars(euclidean([[0, 0], [3, 0], [3, 4], [0, 4]]), np.arange(4)[None])
    assert bars.merges.tolist() == [[3, 3, 4]]
    assert bars.loops.tolist() == [[4, 5]]


def test_subsets_are_uniform_and_without_replacement():
    _, subsets = draw_bars(1 - np.eye(8), 28_000, 6, np.random.default_rng(0))
    found, counts = np.unique(np.sort(subsets), axis=0, return_counts=True)
    assert (np.diff(found) > 0).all()
    assert len(found) == 28
    assert np.abs(counts - 1000).max() < 4 * np.sqrt(1000)


def test_a_curve_is_the_mean_count_of_longer_bars_and_distances_are_l2():
    random = np.random.default_rng(1)
    distances = euclidean(random.normal(size=(60, 6)))
    both = [draw_bars(distances[half, half], 50, 15, random)[0] for half in (slice(30), slice(30, 60))]
    grid = fit_grid(both)
    curves = [mean_curves(bars, grid, np.full((1, 50), 1 / 50, np.float32))[0] for bars in both]
    for degree in (0, 1):
        lengths = [np.diff(bars.loops).ravel() if degree else bars.merges.ravel() for bars in both]
        widths = np.diff(grid[degree])
        covered = np.clip(lengths[0][:, None] - grid[degree, :-1], 0, widths).sum(axis=0) / 50
        assert curves[0][degree] == pytest.approx(covered / np.sqrt(widths), rel=1e-3, abs=1e-5)
        t, step = np.linspace(0, grid[degree, -1], 5000, retstep=True)
        first, second = ((each[:, None] > t).sum(axis=0) / 50 for each in lengths)
        exact = np.sqrt(np.square(first - second).sum() * step)
        assert np.linalg.norm(curves[0][degree] - curves[1][degree]) == pytest.approx(exact, rel=0.05)
