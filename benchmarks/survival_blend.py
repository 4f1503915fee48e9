"""Why the default is a blend: its C-index on new simulated patients, beside each member's and the best one's."""

import numpy as np
from benchmarks.harness import heading

from theramark.stats.concordance import harrell_c
from theramark.survival import auto
from theramark.survival.family import Observed
from theramark.survival.tuning import inner_splits, tune

NEW_PATIENTS, GENES, TYPES = 1000, 100, 6
# Patients: how many cohorts of that size are drawn for each truth.
COHORTS = {100: 8, 400: 3, 1300: 1}


def draw(truth, patients, seed):
    """Tumour type, age and TMB always matter; `truth` says what the genes add."""
    random, count = np.random.default_rng(seed), patients + NEW_PATIENTS
    kind = random.choice(TYPES, count, p=[0.3, 0.25, 0.15, 0.15, 0.1, 0.05])
    age, log_tmb = random.normal(size=count), random.normal(0.4 * random.normal(size=TYPES)[kind], 0.8)
    rates = 0.35 / np.arange(1, GENES + 1) ** 0.65 * random.lognormal(0, 0.7, (TYPES, GENES))
    genes = random.random((count, GENES)) < -np.expm1(-rates[kind] * np.exp(0.7 * log_tmb)[:, None])
    added = {
        "nothing": 0,
        "four genes": genes[:, random.choice(20, 4, replace=False)] @ random.choice([-0.9, 0.9], 4),
        "every gene": genes @ random.normal(0, 0.22, GENES),
        "interactions": 0.9 * genes[:, 0] * (kind < 2) + 0.8 * (genes[:, 1] & genes[:, 2]) + 0.3 * age**2,
    }
    log_hazard = random.normal(0, 0.35, TYPES)[kind] + 0.15 * age - 0.2 * log_tmb + added[truth]
    time, censoring = 12 * random.weibull(1.1, count) * np.exp(-log_hazard), random.uniform(1, 35, count)
    values = np.column_stack([np.eye(TYPES)[kind], age, np.exp(log_tmb), genes[:, genes[:patients].sum(axis=0) >= 5]])
    genomic = np.arange(values.shape[1]) >= TYPES + 2
    data = Observed(values, np.minimum(time, censoring).round(), time <= censoring, genomic)
    return data.take(np.arange(patients)), data.take(np.arange(patients, count))


def concordances(training, new):
    splits = inner_splits(training, training.event, 3, 0)
    tuned = {name: tune(family, training, splits, 0) for name, family in auto.members(len(training)).items()}
    fitted = {name: each.fit(training, 0) for name, each in tuned.items()}
    fitted["best inner"] = fitted[max(tuned, key=lambda name: tuned[name].c_index)]
    fitted["blend"] = auto.blend(tuned, training, 0)[0]
    return {name: harrell_c(new.time, new.event, each.score(new.values)) for name, each in fitted.items()}


def main():
    heading("Harrell's C on new patients")
    rows = []
    for patients, cohorts in COHORTS.items():
        for truth in ("nothing", "four genes", "every gene", "interactions"):
            runs = [concordances(*draw(truth, patients, 100 + seed)) for seed in range(cohorts)]
            rows.append(np.mean([list(run.values()) for run in runs], axis=0))
            print(f"{patients:5} {truth:13}", *(f"{name} {c:.3f}" for name, c in zip(runs[0], rows[-1], strict=True)))
    shortfall = np.max(rows, axis=1, keepdims=True) - rows
    print("mean           ", *(f"{c:.3f}" for c in np.mean(rows, axis=0)))
    print("worst shortfall", *(f"{c:.3f}" for c in shortfall.max(axis=0)))


if __name__ == "__main__":
    main()
