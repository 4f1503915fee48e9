"""Pathways on STRING, OmniPath and Reactome: the whole analysis, and propagation beside NetworkX."""

import networkx as nx
import numpy as np
from benchmarks.harness import DATA, best_seconds, heading, peak_megabytes, timed

from theramark.biology.pathways import GeneList, PathwaySettings, pathways, read_inputs
from theramark.biology.pathways.algorithms import propagation
from theramark.biology.pathways.graph import Graph

REFERENCE = DATA / "reference"
PANEL = REFERENCE / "panels" / "msk468.txt"


def read():
    networks = [REFERENCE / "networks" / name for name in ("string_edges.csv.gz", "omnipath_carnival.tsv")]
    return read_inputs(PANEL, networks, [REFERENCE / "gene_sets" / "ReactomePathways.gmt"], PANEL)


def settings(inputs, genes, **changes):
    return PathwaySettings(**inputs | {"lists": [GeneList(name="list", genes=genes)]} | changes)


def speed(inputs, reading, random):
    heading("Propagation from 100 genes on STRING, one core")
    string = inputs["networks"][0]
    graph = Graph.of([string])
    genes = random.choice([gene for gene in inputs["panel"] if gene in graph.number], 100, replace=False).tolist()
    peer = nx.relabel_nodes(nx.from_scipy_sparse_array(graph.links), dict(enumerate(graph.genes)))
    start = {gene: peer.degree[gene] ** 0.5 for gene in genes}
    seeds = graph.indicator([genes])
    scores, ours = propagation(graph, seeds)[0], best_seconds(lambda: propagation(graph, seeds))
    print(f"Theramark: {1000 * ours:.1f} ms")
    for tolerance in (1e-6, 1e-12):
        seconds = best_seconds(lambda tol=tolerance: nx.pagerank(peer, 0.8, start, tol=tol), repeats=3)
        rank = nx.pagerank(peer, 0.8, start, tol=tolerance)
        theirs = np.array([rank[gene] for gene in graph.genes]) * sum(start.values()) / graph.degree**0.5
        gap = np.abs(theirs - scores).max()
        print(
            f"NetworkX, tol {tolerance:g}: {1000 * seconds:.0f} ms, {seconds / ours:.0f}x; largest difference {gap:.0e}"
        )

    heading(f"Six algorithms, {len(inputs['gene_sets']):,} gene sets and the report, one process")
    pathways(settings(inputs, genes[:5], draws=0))
    print(f"Reading the files: {reading:.1f} s")
    cases = {
        "100 genes, no random lists": {"draws": 0},
        "100 genes, 1,000 random lists from a 468-gene panel": {},
        "100 genes, 1,000 random lists from the exome": {"panel": [], "exome": True},
    }
    for label, changes in cases.items():
        print(
            f"{label}: {timed(lambda more=changes: pathways(settings(inputs, genes, **more)).files())[0]:.1f} s",
            flush=True,
        )
    print(f"Peak memory: {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    reading, inputs = timed(read)
    speed(inputs, reading, np.random.default_rng(0))
