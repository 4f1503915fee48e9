"""Pathways on STRING, OmniPath and Reactome: speed beside NetworkX or, with --null or --planted, accuracy."""

import sys

import networkx as nx
import numpy as np
from benchmarks.harness import DATA, best_seconds, heading, peak_megabytes, timed
from scipy.stats import kstest

from theramark.analysis import Context
from theramark.biology.pathways import GeneList, PathwaySettings, pathways, read_inputs
from theramark.biology.pathways.algorithms import propagation
from theramark.biology.pathways.analysis import find_pathways
from theramark.biology.pathways.graph import Graph
from theramark.biology.pathways.signature import Signature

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


def null(inputs, random, lists=100):
    heading(f"{lists} random lists of 20 genes from a panel of 60, each against 99 draws of its own")
    panel = sorted(random.choice(inputs["panel"], 60, replace=False).tolist())
    tables = []
    for seed in range(lists):
        genes = random.choice(panel, 20, replace=False).tolist()
        found = find_pathways(
            Signature({"list": genes}, panel), settings(inputs, genes, draws=99, seed=seed), Context()
        )
        tables.append(found.main.set_index("pathway").sort_index())
    p, naive, composite, familywise = (
        np.array([table[name] for table in tables])
        for name in ("empirical_p", "propagation_p", "composite", "familywise_p")
    )
    # A pathway that a list does not reach at all has p = 1, so only one that every list reaches can be uniform.
    reached = (composite > 0).all(axis=0)
    print(f"Pathways that every list reaches: {reached.sum()} of {len(reached)}")
    for level in (0.01, 0.05, 0.25, 0.5):
        shares = (p[:, reached] <= level).mean(), (p <= level).mean(), (naive[:, reached] <= level).mean()
        print("p ≤ {}: {:.1%} of those, {:.1%} of all; hypergeometric, {:.1%} of those".format(level, *shares))
    rejected = np.mean([kstest(column, "uniform").pvalue < 0.05 for column in p[:, reached].T])
    print(f"Of those, Kolmogorov–Smirnov rejects uniformity at 5% for {rejected:.1%}")
    print(f"Lists with any family-wise p ≤ 0.05: {(familywise.min(axis=1) <= 0.05).sum()} of {lists}")


def planted(inputs, random, count=12):
    heading(
        f"Half of each of {count} random Reactome pathways of 20 to 60 genes, against 1,000 draws from all the halves"
    )
    sets = {each.name: each.genes for each in inputs["gene_sets"]}
    names = random.choice([name for name, genes in sets.items() if 20 <= len(genes) <= 60], count, replace=False)
    halves = {name: sorted(random.choice(sets[name], len(sets[name]) // 2, replace=False).tolist()) for name in names}
    panel = sorted({gene for genes in halves.values() for gene in genes})
    for name, genes in halves.items():
        table = find_pathways(Signature({"list": genes}, panel), settings(inputs, genes), Context()).main
        rank = table["pathway"].tolist().index(name)
        shared = len({*sets[name]} & {*sets[table["pathway"][0]]}) / len(sets[name])
        print(
            f"Rank {rank + 1}, family-wise p {table['familywise_p'][rank]:.2f}; the first holds {shared:.0%} of {name}"
        )


if __name__ == "__main__":
    reading, inputs = timed(read)
    random = np.random.default_rng(0)
    if "--null" in sys.argv:
        null(inputs, random)
    elif "--planted" in sys.argv:
        planted(inputs, np.random.default_rng(1))
    else:
        speed(inputs, reading, random)
