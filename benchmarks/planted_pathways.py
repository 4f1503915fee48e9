"""How often half of a Reactome pathway's genes find that pathway again, on STRING and OmniPath."""

import numpy as np
from benchmarks.harness import heading
from benchmarks.pathways import read, settings

from theramark.analysis import Context
from theramark.biology.pathways.analysis import find_pathways
from theramark.biology.pathways.signature import Signature, symbols


def planted_halves(inputs, count=12):
    random, string = np.random.default_rng(0), inputs["networks"][0]
    linked = {*string.sources, *string.targets}
    sets = [(each.name, sorted(linked.intersection(each.genes))) for each in inputs["gene_sets"]]
    sets = [(name, genes) for name, genes in sets if 20 <= len(genes) <= 60]
    for number in random.choice(len(sets), count, replace=False):
        name, genes = sets[number]
        yield name, symbols(random.choice(genes, len(genes) // 2, replace=False).tolist())


def recovery(inputs, name, genes):
    chosen = settings(inputs, genes, panel=[], exome=True, draws=49)
    table = find_pathways(Signature({"half": genes}, None), chosen, Context()).main
    row = table[table["pathway"] == name].iloc[0]
    return f"{name}: rank {row.name + 1}, empirical p {row.empirical_p:.2f}, family-wise p {row.familywise_p:.2f}"


if __name__ == "__main__":
    heading("A random half of each of 12 pathways, against 49 random lists from the exome")
    inputs = read()
    for name, genes in planted_halves(inputs):
        print(recovery(inputs, name, genes), flush=True)
