"""Do the intervals cover the truth, and are p-values uniform under the null? By simulation.

Usage: python -m benchmarks.statistics_coverage [TRIALS]
"""

import sys
from collections import defaultdict

import numpy as np
from benchmarks.harness import heading
from scipy import stats
from scipy.special import expit

from theramark.stats.association import mann_whitney, spearman, welch
from theramark.stats.bootstrap import bootstrap_aucs
from theramark.stats.calibration import calibration
from theramark.stats.concordance import concordance, concordance_difference
from theramark.stats.cox import fit_cox, hazard_ratio
from theramark.stats.estimate import Estimate
from theramark.stats.feature_survival import carrier_ratio
from theramark.stats.fisher import fisher_exact
from theramark.stats.interaction import cox_interaction, rmst_interaction
from theramark.stats.interaction_permutation import InteractionData, permute_arms, random_partitions
from theramark.stats.kaplan_meier import kaplan_meier
from theramark.stats.log_rank import log_rank
from theramark.stats.rmst import rmst_difference, rmst_regression
from theramark.stats.roc import delong, delong_difference
from theramark.stats.schoenfeld import schoenfeld_test
from theramark.stats.thresholds import kappa

PATIENTS, TAU, RATE, RATIO, DRAWS = 300, 14, 0.1, 0.7, 99


def censored(random, rates):
    happens, leaves = random.exponential(1 / rates), random.uniform(0, 30, PATIENTS)
    return np.minimum(happens, leaves).round(2), happens <= leaves


def one_trial(random):
    """Each interval with its true value, and each p-value whose null is true. Treatment helps everyone equally."""
    arm, noise, other = random.random(PATIENTS) < 0.5, *random.normal(size=(2, PATIENTS))
    outcome, sham = censored(random, RATE * RATIO**arm), noise > 0
    responded = random.random(PATIENTS) < 0.3
    score, second = responded + noise, responded + other
    chance = expit(noise - 1)
    calibrated = calibration(random.random(PATIENTS) < chance, chance)
    gain = (1 - np.exp(-RATE * RATIO * TAU)) / (RATE * RATIO) - (1 - np.exp(-RATE * TAU)) / RATE
    curve = kaplan_meier(*(each[~arm] for each in outcome))
    low, high = (each[np.searchsorted(curve.time, 6, "right") - 1] for each in curve.interval())
    intervals = {
        "Kaplan–Meier": (Estimate(estimate=curve.at(6), low=low, high=high), np.exp(-6 * RATE)),
        "median": (curve.median(), np.log(2) / RATE),
        "hazard ratio": (hazard_ratio(*outcome, arm), RATIO),
        "hazard ratio, robust": (hazard_ratio(*outcome, arm, robust=True), RATIO),
        "RMST difference": (rmst_difference(*outcome, arm, TAU).difference, gain),
        "RMST regression": (rmst_regression(*outcome, arm, tau=TAU).term("x1"), gain),
        "Harrell's C": (concordance(*outcome, noise), 0.5),
        "Uno's C": (concordance(*outcome, noise, uno=True, tau=TAU), 0.5),
        "AUC": (delong(responded, score), stats.norm.cdf(2**-0.5)),
        "kappa": (kappa(arm, arm ^ (random.random(PATIENTS) < 0.2)), 0.6),
        "calibration slope": (calibrated.slope, 1),
        "calibration intercept": (calibrated.intercept, 0),
    }
    data, seed = InteractionData(*outcome, arm, other), int(random.integers(2**32))
    at_cuts = permute_arms(data, [noise > cut for cut in (-0.5, 0, 0.5)], sham, DRAWS, seed)
    p = {
        "log-rank": log_rank(*outcome, sham).p,
        "log-rank, stratified and weighted": log_rank(*outcome, sham, arm, gamma=1).p,
        "Schoenfeld": schoenfeld_test(fit_cox(*outcome, arm)).overall.p,
        "Cox interaction": cox_interaction(*outcome, arm, noise, other).interaction.p,
        "RMST interaction": rmst_interaction(*outcome, arm, sham, other, tau=TAU).interaction.p,
        "permuted arms": at_cuts[1].permutation.p,
        "Westfall–Young, smallest of three": min(each.family.p for each in at_cuts),
        "random partitions": random_partitions(data, sham, DRAWS, seed).permutation.p,
        "paired C": concordance_difference(*outcome, arm + noise, arm + other).p,
        "paired DeLong": delong_difference(responded, score, second).p,
        "paired bootstrap": bootstrap_aucs(responded, score, second, 300, seed).difference.p,
        "Mann–Whitney": mann_whitney(noise[arm], noise[~arm]).p,
        "Welch": welch(noise[responded], 3 * noise[~responded]).p,
        "Spearman": spearman(noise, other).p,
        "Fisher (discrete, so conservative)": fisher_exact(sham, responded).p,
    }
    return intervals, p


def rare_carriers(random, genes):
    """The far tail that a screen of genes leans on, with ten carriers."""
    outcome, p = censored(random, np.full(PATIENTS, 2 * RATE)), defaultdict(list)
    for _ in range(genes):
        carrier = random.permutation(PATIENTS) < 10
        if outcome[1][carrier].any():
            p["likelihood ratio"].append(carrier_ratio(*outcome, carrier).p)
            p["log-rank"].append(log_rank(*outcome, carrier).p)
    for name, values in p.items():
        print(f"ten carriers, {name}: p < 0.001 in {np.mean(np.array(values) < 0.001):.2%} of {len(values):,}")


def main(trials):
    heading(f"{trials:,} trials of {PATIENTS} patients")
    random, covered, p = np.random.default_rng(0), defaultdict(list), defaultdict(list)
    for _ in range(trials):
        intervals, tests = one_trial(random)
        for name, (interval, truth) in intervals.items():
            covered[name].append(interval.low <= truth <= (np.inf if interval.high is None else interval.high))
        for name, value in tests.items():
            p[name].append(value)
    for name, hits in covered.items():
        print(f"{name}: covered {np.mean(hits):.1%}")
    for name, values in p.items():
        distance = stats.kstest(values, "uniform").statistic
        print(f"{name}: rejected {np.mean(np.array(values) <= 0.05):.1%}, Kolmogorov distance {distance:.3f}")
    rare_carriers(random, 10 * trials)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
