"""The pathway × algorithm heat map, and the picture of the sub-network."""

import textwrap
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from scipy.sparse.csgraph import shortest_path

from theramark.arrays import Floats
from theramark.biology.pathways.graph import Graph
from theramark.report.figures import BLUE, GREY, ORANGE, drawing, finish
from theramark.report.page import Figure

_LAYOUT_STEPS = 300


def heat_map(shown: pd.DataFrame, algorithms: Sequence[str], name: str, caption: str) -> Figure:
    scores = shown[list(algorithms)].to_numpy()
    labels = [text if len(text) <= 70 else text[:69] + "…" for text in shown["pathway"]]
    with drawing(9.5, 1.2 + 0.27 * len(shown)) as canvas:
        axes = canvas.subplots()
        axes.pcolormesh(scores, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
        for (row, column), score in np.ndenumerate(scores):
            colour = "white" if score > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, f"{score:.2f}", ha="center", va="center", size=8, color=colour)
        titles = [textwrap.fill(each.replace("_", " ").replace("rconn", "r- conn"), 12) for each in algorithms]
        axes.set_xticks(np.arange(len(algorithms)) + 0.5, titles, size=8)
        axes.set_yticks(np.arange(len(shown)) + 0.5, labels, size=8.5)
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        return finish(canvas, name, caption)


def sub_network(
    graph: Graph, genes: Sequence[str], listed: Collection[str], ringed: Collection[str], caption: str
) -> Figure:
    numbers = [graph.number[gene] for gene in genes]
    links = graph.links[numbers][:, numbers]
    places = _layout(shortest_path(links, unweighted=True))
    with drawing(9, 6.5) as canvas:
        axes = canvas.subplots()
        pairs = np.argwhere(np.triu(links.toarray()))
        axes.add_collection(LineCollection(list(places[pairs]), colors=GREY, linewidths=0.5, alpha=0.45, zorder=1))
        for inside, colour, marker, label in (
            (True, BLUE, "o", "Listed"),
            (False, ORANGE, "s", "Added by the network"),
        ):
            rows = [(gene in listed) == inside for gene in genes]
            axes.scatter(places[rows, 0], places[rows, 1], 70, color=colour, marker=marker, label=label, zorder=2)
        rows = [gene in ringed for gene in genes]
        axes.scatter(
            places[rows, 0], places[rows, 1], 200, facecolors="none", edgecolors="black", label="In the first pathway"
        )
        for gene, place in zip(genes, places, strict=True):
            axes.annotate(gene, place, (0, 8), textcoords="offset points", ha="center", size=8)
        axes.set_axis_off()
        canvas.legend(loc="outside lower center", ncols=3)
        return finish(canvas, "sub_network", caption)


def _layout(steps: Floats) -> Floats:
    """Places whose distances follow the path lengths, by stress majorisation from a circle."""
    reachable = np.isfinite(steps)
    steps = np.where(reachable, steps, steps[reachable].max() + 1)
    angle = np.linspace(0, 2 * np.pi, len(steps), endpoint=False)
    places = np.column_stack([np.cos(angle), np.sin(angle)])
    for _ in range(_LAYOUT_STEPS):
        apart = places[:, None] - places
        places = (apart * (steps / np.maximum(np.linalg.norm(apart, axis=2), 1e-9))[..., None]).mean(axis=1)
    return places
