"""The statistics beside R and SciPy, on one core. Needs Rscript, on the PATH or named by RSCRIPT."""

import json
import math
import os
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.harness import best_seconds, heading, timed
from scipy import stats
from scipy.special import expit

from theramark.stats.bootstrap import bootstrap_aucs
from theramark.stats.combinations import scan_combinations
from theramark.stats.concordance import concordance
from theramark.stats.cox import fit_cox
from theramark.stats.interaction_permutation import InteractionData, permute_arms
from theramark.stats.log_rank import log_rank
from theramark.stats.rmst import pseudo_observations

PERMUTATIONS, FEATURES, SEQUENCED = 20_000, 528, 1150


def trial(patients):
    random = np.random.default_rng(patients)
    arm, sex, pdl1 = (random.random((3, patients)) < [[0.5], [0.25], [0.63]]).astype(int)
    marker, age = random.random(patients), random.normal(61, 10, patients).round()
    happens = random.exponential(11 * np.exp(0.4 * arm + 0.5 * arm * (marker - 0.5) + 0.01 * (age - 61)))
    leaves = random.uniform(0, 25, patients)
    outcomes = {
        "time": np.minimum(happens, leaves).round(2),
        "event": (happens <= leaves).astype(int),
        "response": (random.random(patients) < expit(2 * marker - 1.7)).astype(int),
    }
    return pd.DataFrame({"arm": arm, "marker": marker, "age": age, "sex": sex, "pdl1": pdl1} | outcomes)


def seconds_in_r(*tables):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.csv") for number in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False)
        command = [os.environ.get("RSCRIPT", "Rscript"), Path(__file__).with_name("statistics_peers.R"), *paths]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def compare(job, ours, peer, theirs):
    print(f"{job}: {ours:.3g} s; {peer} {theirs:.3g} s; {theirs / ours:,.1f}x", flush=True)


def against_r():
    small, large = trial(726), trial(100_000)
    r = seconds_in_r(small, large)
    data = InteractionData(small.time, small.event, small.arm, small[["age", "sex", "pdl1"]])
    ours = best_seconds(lambda: permute_arms(data, [small.marker], small.pdl1, PERMUTATIONS), 3)
    compare("20,000 permutations, 726 patients", ours, "coxph.fit, from 1,000,", r["permutation"] * PERMUTATIONS)
    ours = best_seconds(lambda: bootstrap_aucs(small.response, small.marker, small.age))
    compare("2,000 paired bootstraps, 726 patients", ours, "pROC", r["bootstrap"])
    outcome, terms = (large.time, large.event), large[["arm", "marker", "age", "sex", "pdl1"]]
    for job, work in {
        "concordance": lambda: concordance(*outcome, large.marker),
        "pseudo": lambda: pseudo_observations(*outcome, 14),
        "cox": lambda: fit_cox(*outcome, terms),
        "log_rank": lambda: log_rank(*outcome, large.arm),
    }.items():
        compare(f"{job}, 100,000 patients", best_seconds(work, 3), "R", r[job])


def against_scipy(name, shares):
    random = np.random.default_rng(0)
    altered, outcome = random.random((SEQUENCED, FEATURES)) < shares, random.random(SEQUENCED) < 0.3
    scan_combinations(altered[:, :5], outcome, 3)
    ours, scans = timed(lambda: [scan_combinations(altered, outcome, size) for size in (2, 3)], time.process_time)
    tracemalloc.start()
    scan_combinations(altered, outcome, 3)
    held = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    carriers = np.ascontiguousarray(altered.T)
    sample = [random.choice(FEATURES, 3, replace=False) for _ in range(3000)]

    def loop(least):
        for first, second, third in sample:
            carrier = carriers[first] & carriers[second] & carriers[third]
            if (count := np.count_nonzero(carrier)) >= least:
                both = np.count_nonzero(carrier & outcome)
                stats.fisher_exact(
                    [[both, count - both], [outcome.sum() - both, SEQUENCED - outcome.sum() - count + both]]
                )

    everything, tested = math.comb(FEATURES, 2) + math.comb(FEATURES, 3), sum(scan.tested for scan in scans)
    job = f"{everything:,} pairs and triples, {name} ({tested:,} meet the margin; {held:.0f} MB)"
    for peer, least in (("SciPy on all", 0), ("SciPy on those", 5)):
        each = timed(lambda least=least: loop(least), time.process_time)[0] / len(sample)
        compare(job, ours, f"{peer}, from 3,000,", each * everything)


if __name__ == "__main__":
    heading("Statistics")
    against_r()
    against_scipy("panel-like", 0.6 / np.arange(1, FEATURES + 1) ** 0.6)
    against_scipy("dense", 0.2)
