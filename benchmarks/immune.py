"""The immune scores: 10,000 samples beside plain pandas and SciPy, and agreement with measured fractions."""

from dataclasses import replace

import numpy as np
import pandas as pd
from benchmarks.harness import DATA, best_seconds, heading, peak_megabytes, timed
from scipy.optimize import minimize

from theramark.biology.immune import immune, load_immune_input
from theramark.cohort import Cohort
from theramark.encoding.matrix import encode, fit_encoder

TABLES = DATA / "reference" / "immune"
SAMPLES, PEER_SAMPLES = 10_000, 100
MEASURED_AS = {
    "B cell": ["B.cells"], "T cell CD4+": ["T.cells.CD4", "Tregs"], "T cell CD8+": ["T.cells.CD8"],
    "NK cell": ["NK.cells"],
}  # fmt: skip


def many_samples(example):
    """The example's twelve tumours, repeated with noise."""
    random, logs = np.random.default_rng(0), example.expression.values
    values = np.empty((SAMPLES, logs.shape[1]))
    for row in range(SAMPLES):
        values[row] = logs[row % len(logs)] * random.uniform(0.95, 1.05, logs.shape[1])
    ids = np.array([f"S{row}" for row in range(SAMPLES)], dtype=object)
    expression = replace(example.expression, values=values)
    return Cohort(ids, ids, np.full(SAMPLES, -1), expression=expression, info=example.info)


def plain_ips(logs, table):
    z = ((logs - logs.mean()) / logs.std()).loc[table["gene"]].mul(table["weight"].to_numpy(), axis=0)
    return z.groupby([table["group"].to_numpy(), table["factor"].to_numpy()]).mean().groupby(level=0).mean().sum()


def plain_fractions(logs, fitted):
    tpm, scale = 2**logs - 1, np.linalg.norm(fitted.signature)
    signature, types = fitted.signature / scale, len(fitted.cell_types)
    at_most_one = {"type": "ineq", "fun": lambda f: 1 - f.sum(), "jac": lambda f: -np.ones(types)}

    def loss(fractions, mixture):
        residual = signature @ fractions - mixture
        return residual @ residual, 2 * residual @ signature

    mixtures = (tpm.loc[fitted.genes] * 1e6 / tpm.sum() / scale).to_numpy().T
    options = {"jac": True, "bounds": [(0, 1)] * types, "constraints": at_most_one, "tol": 1e-14}
    return np.array([minimize(loss, np.zeros(types), (mixture,), **options).x for mixture in mixtures])


def speed():
    example = load_immune_input(TABLES / "EXPR.txt", tables=str(TABLES))
    cohort = many_samples(example)
    heading(
        f"{SAMPLES:,} samples of {len(example.expression.genes):,} genes, one core; peers from {PEER_SAMPLES} samples"
    )
    both = fit_encoder(example, ["immunophenoscore", "cell_fractions"])
    logs = pd.DataFrame(cohort.expression.values[:PEER_SAMPLES].T, index=cohort.expression.genes)
    table, fitted = pd.DataFrame(example.info.immune.ips_genes), both.scores["cell_fractions"]
    found = pd.DataFrame(both.transform(cohort.take(np.arange(PEER_SAMPLES))).values, columns=both.names)
    np.testing.assert_allclose(found["IPS_AZ"], plain_ips(logs, table))
    np.testing.assert_allclose(1 - found["fraction_other"], plain_fractions(logs, fitted).sum(axis=1), atol=1e-3)
    peers = {
        "immunophenoscore": lambda: plain_ips(logs, table),
        "cell_fractions": lambda: plain_fractions(logs, fitted),
    }
    for name, peer in peers.items():
        encoder = fit_encoder(example, [name])
        ours = best_seconds(lambda each=encoder: each.transform(cohort), repeats=1)
        theirs = best_seconds(peer, repeats=3) * SAMPLES / PEER_SAMPLES
        print(f"{name}: {ours:.2f} s; pandas and SciPy {theirs:.1f} s, {theirs / ours:.1f}x")
    print(f"Both together: {best_seconds(lambda: both.transform(cohort), repeats=1):.2f} s")
    print(f"The whole analysis, with its report: {timed(lambda: immune(cohort).files())[0]:.1f} s")
    print(
        f"Peak memory: {peak_megabytes():.0f} MB, of which the matrix is {cohort.expression.values.nbytes / 2**20:.0f}"
    )


def agreement():
    heading("Deconvolution with TIL10 against flow cytometry, four melanomas of Racle 2017")
    found = encode(load_immune_input(TABLES / "racle_expr.csv.gz", "tpm", tables=str(TABLES)), ["cell_fractions"])
    truth = pd.read_csv(TABLES / "racle_facs.csv.gz")
    truth["found"] = [
        sum(found.loc[sample, f"fraction_{name}"] for name in MEASURED_AS[cell_type])
        for sample, cell_type in zip(truth["sample"], truth["cell_type"], strict=True)
    ]
    for name, rows in [("All 16 pairs", truth), *truth.groupby("cell_type")]:
        error = np.sqrt(((rows["found"] - rows["true_fraction"]) ** 2).mean())
        print(f"{name}: Pearson r {rows['found'].corr(rows['true_fraction']):.2f}, RMSE {error:.3f}")


if __name__ == "__main__":
    agreement()
    speed()
