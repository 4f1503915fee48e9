"""Speed and memory of the responder analysis, on a simulated trial of JAVELIN's size.

Usage: python -m benchmarks.responders [homology] [full] [scale] [real]
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
from benchmarks.harness import DATA, best_seconds, heading, in_new_process, timed, watching_memory
from tests.support import COMMAND, server_process

from theramark.cohort import load_cohort
from theramark.cohort.genes import current_symbol
from theramark.cohort.records import patient_at
from theramark.models.topology.homology import rips_bars
from theramark.models.topology.stable_rank import draw_bars
from theramark.responders import ResponderSettings, geometry, responders
from theramark.responders.simulate import TrialSimulation, Tumours, draw_tumours, simulate_trial
from theramark.stats.roc import auc
from theramark_services.client import Client

PATIENTS, BANDS, DRAWS, POINTS = 726, 14, 1000, 30
PEER_SAMPLE = 100
ESR1_PROBE = "205225_at"


def runs():
    """One patient's run of neighbours in each band, with the subsets that the analysis would draw from it."""
    distances = geometry.pairwise_distances(draw_tumours(TrialSimulation()).values)
    random = np.random.default_rng(0)
    for band in range(BANDS):
        members = np.argsort(distances[band])[1 + 51 * band :][:53]
        among = distances[np.ix_(members, members)]
        yield among, draw_bars(among, 2300, POINTS, random)[1]


def ripser_loops(complexes):
    from ripser import ripser

    return [ripser(distances, distance_matrix=True)["dgms"][1] for distances in complexes]


def gudhi_loops(complexes):
    from gudhi.sklearn.rips_persistence import RipsPersistence

    peer = RipsPersistence([0, 1], input_type="full distance matrix", homology_coeff_field=2)
    return [loops for _, loops in peer.fit_transform(complexes)]


def peer_seconds(peer, sample):
    complexes = [among[np.ix_(subset, subset)] for among, subsets in sample for subset in subsets[:PEER_SAMPLE]]
    return best_seconds(lambda: peer(complexes), repeats=3) / len(complexes)


def homology():
    heading("Homology of a 30-point complex, one core")
    sample = list(runs())
    for among, subsets in sample:
        bars = rips_bars(among, subsets)
        for row, subset in enumerate(subsets[:20]):
            ours = sorted(bars.loops[bars.starts[row] : bars.starts[row + 1]].tolist())
            for peer in (ripser_loops, gudhi_loops):
                assert ours == sorted(peer([among[np.ix_(subset, subset)]])[0].tolist())
    ours = best_seconds(lambda: [rips_bars(*run).starts for run in sample]) / sum(len(run[1]) for run in sample)
    print(f"Theramark: {1e6 * ours:.1f} µs")
    for name, peer in (("ripser.py", ripser_loops), ("gudhi", gudhi_loops)):
        theirs = peer_seconds(peer, sample)
        print(f"{name}: {1e6 * theirs:.0f} µs, {theirs / ours:.0f}×, with the same bars")


def watched(command):
    """Run a command. Returns when each stage began, and the most megabytes that its processes held."""
    start, stages = time.perf_counter(), {"Reading and checking": 0.0}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, watching_memory(process.pid) as held:
        for line in process.stderr:
            stages.setdefault(line.split(":")[0].strip(), time.perf_counter() - start)
    assert process.returncode == 0, list(stages)
    return stages | {"Done": time.perf_counter() - start}, max(held)


def full(folder=None):
    heading("`theramark responders` with defaults, 726 patients × 22,955 genes")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(folder or scratch)
        cohort = simulate_trial(folder)
        stages, peak = watched([*COMMAND, "responders", cohort, "--out", folder / "out", "--name", "benchmark"])
        seconds = dict(zip(stages, np.diff(list(stages.values())), strict=False))
        for stage, taken in seconds.items():
            print(f"{stage}: {taken:.0f} s")
        print(f"In all: {stages['Done']:.0f} s, and {peak:.0f} MB")
        rebuild = peer_seconds(ripser_loops, list(runs())) * PATIENTS**2 * BANDS * DRAWS / psutil.cpu_count()
        print(
            f"ripser.py's calls alone in a fold-by-fold rebuild, extrapolated to every core: "
            f"{rebuild / 86400:.1f} days, {rebuild / stages['Done']:,.0f}× the whole command"
        )
        patients = load_cohort(cohort).take(np.arange(11))
        with server_process("--port", 0, "--workers", 1) as address, Client(address) as client:
            for model in ("benchmark", "benchmark-geometric"):
                calls = [
                    timed(lambda m=model, r=row: client.predict(m, patient_at(patients, r)))[0] for row in range(11)
                ]
                print(f"{model} over gRPC: {1e3 * np.median(calls[1:]):.0f} ms; the first call {1e3 * calls[0]:.0f} ms")


def one_band_standing_for_all(cohort):
    """The whole analysis in one process. Bands cost alike, so the middle one is built and used 14 times."""
    seconds = []

    def build(recipe, context):
        taken, band = timed(lambda: geometry.build_band(recipe, BANDS // 2), time.process_time)
        seconds.append(taken)
        return geometry.assemble(recipe, [band] * BANDS)

    with patch("theramark.responders.analysis.build_geometry", build):
        settings = ResponderSettings(permutations=1000, subsamples=10, folds=2)
        total, _ = timed(lambda: responders(cohort, settings), time.process_time)
    return seconds[0], total - seconds[0]


def scale():
    heading(
        "Growth with patients: one band with default draws; the rest with 1,000 permutations, 10 subsamples, 2 folds"
    )
    for patients in (PATIENTS, 3 * PATIENTS):
        with tempfile.TemporaryDirectory() as folder:
            cohort, _ = in_new_process(partial(simulate_trial, folder, TrialSimulation(patients=patients)))
            (band, rest), peak = in_new_process(partial(one_band_standing_for_all, cohort))
        print(f"{patients} patients: {band:.1f} s a band, {rest:.0f} s for the rest, {peak:.0f} MB")


def real(folder=None):
    heading("Real breast tumours, simulated arms, and a hazard ratio of 0.4 in the 45% with the least ESR1")
    expression = load_cohort(DATA / "cohorts" / "breast_taxane.toml").expression
    receptor = expression.values[:, expression.genes.index(current_symbol(ESR1_PROBE))]
    planted, unused = receptor < np.quantile(receptor, 0.45), np.zeros(len(receptor))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(folder or scratch)
        tumours = Tumours(expression.genes, expression.values, planted, unused, unused, expression.scale)
        cohort = simulate_trial(folder, tumours=tumours)
        stages, peak = watched([*COMMAND, "responders", cohort, "--out", folder / "out"])
        summary, scores = json.loads((folder / "out/result.json").read_text()), pd.read_csv(folder / "out/scores.csv")
    print(f"{stages['Done']:.0f} s, {peak:.0f} MB; {summary['heterogeneity']}; the panel's p {summary['panel']['p']}")
    print("AUC for the planted group:", {name: auc(planted, scores[name]) for name in ("geometric", "direct", "panel")})


if __name__ == "__main__":
    for part in sys.argv[1:] or ["homology", "full", "scale", "real"]:
        {"homology": homology, "full": full, "scale": scale, "real": real}[part]()
