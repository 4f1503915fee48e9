"""Each method's validated AUC on shuffles of a real cohort's responses: it must average one half."""

import sys

import numpy as np
from benchmarks.harness import DATA, heading

from theramark.classifiers import ClassifySettings, classify


def main(shuffles=10):
    heading(f"rizvi_2018_luad, {shuffles} shuffles of five folds")
    for method in ("auto", "forest", "network", "logistic"):
        settings = ClassifySettings(method=method, repeats=1, permutations=shuffles)
        null = np.array(classify(DATA / "cohorts/rizvi_2018_luad.toml", settings).summary["permutation"]["null"])
        print(f"{method}: {null.mean():.3f} ± {null.std(ddof=1) / np.sqrt(shuffles):.3f}, highest {null.max():.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
