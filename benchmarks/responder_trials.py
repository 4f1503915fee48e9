"""False-positive rates and power of the responder test, over simulated trials of 726 patients.

Blocks use no outcomes, so each simulated set of tumours has its geometry built once, and then serves many trials
with fresh arms and outcomes. Usage: python -m benchmarks.responder_trials [TRIALS [TUMOUR_SETS [DRAWS]]]
"""

import sys

import numpy as np
import pandas as pd
from benchmarks.harness import heading

from theramark.analysis import Context
from theramark.responders import ResponderSettings
from theramark.responders.direct import expression_features
from theramark.responders.geometry import build_geometry, make_recipe, pairwise_distances
from theramark.responders.null import AGREEMENT, CONTINUOUS, COX, MEDIAN, RMST, TESTED, Measures, permutation_null
from theramark.responders.scores import DIRECT, GEOMETRIC, LEARNERS, REFERENCE, Derivation, Scaffold, block_scores
from theramark.responders.simulate import TrialSimulation, draw_outcomes, draw_tumours
from theramark.responders.trial import Trial
from theramark.stats.estimate import proportion
from theramark.stats.interaction import cox_interaction, rank_fraction

SCENARIOS = {
    "no effect": {"benefit": "none"},
    "equal benefit": {"benefit": "equal"},
    "equal benefit, prognostic": {"benefit": "equal", "prognostic": True},
    "the same, 2:1 arms": {"benefit": "equal", "prognostic": True, "treated_share": 2 / 3},
    "tight cluster": {"benefit": "cluster"},
    "gradient": {"benefit": "gradient"},
}
PERMUTATIONS, TAU = 199, 14.0


def p_values(tumours, scaffold, simulation):
    table = draw_outcomes(tumours, simulation)
    positive = (table.pdl1 == "positive").to_numpy(int)
    columns = (table.months, table.progressed, table.arm == "treated")
    covariates = np.column_stack([table.age, table.sex == "male", positive])
    trial = Trial(*(column.to_numpy(float) for column in columns), positive, covariates)
    derivation = Derivation.fit(trial, scaffold)
    # The test never reads the direct score's 726 refits, so they are skipped.
    scores = block_scores(trial, scaffold) | {
        DIRECT: derivation.score(DIRECT, derivation.gains(trial.treated[None]))[0]
    }
    measures = Measures.fit(derivation, scores, TAU, ResponderSettings().cut_points, {})
    null = permutation_null(measures, PERMUTATIONS, simulation.seed, Context())
    outcomes = (trial.time, trial.event, trial.treated)
    truth = table.true_log_hazard_ratio.to_numpy()
    return {
        "heterogeneity.p": null.heterogeneity.p,
        **{f"{name} alone": null.p((TESTED, name, CONTINUOUS)).p for name in LEARNERS},
        "median cut, Cox": null.p((COX, GEOMETRIC, MEDIAN)).p,
        **{
            f"any cut, {scale}": min(each.p for each in null.family([key for key in null.draws if key[0] == scale]))
            for scale in (COX, RMST)
        },
        "agreement": null.p((AGREEMENT, GEOMETRIC, CONTINUOUS)).p,
        "ordinary interaction test": cox_interaction(
            *outcomes, rank_fraction(scores[GEOMETRIC]), covariates
        ).interaction.p,
        "knowing the truth": cox_interaction(*outcomes, truth, covariates).interaction.p if np.ptp(truth) else np.nan,
    }


def main(trials=400, tumour_sets=2, draws=200):
    heading(f"Share of {trials} trials with p ≤ 0.05; {tumour_sets} sets of tumours, {draws} draws")
    found = {scenario: [] for scenario in SCENARIOS}
    for number in range(tumour_sets):
        tumours = draw_tumours(TrialSimulation(seed=100 + number))
        distances, settings = pairwise_distances(tumours.values), ResponderSettings(draws=draws)
        geometry = build_geometry(make_recipe(distances, settings), Context())
        blocks = {GEOMETRIC: geometry.held_out, REFERENCE: geometry.reference}
        scaffold = Scaffold(blocks, expression_features(distances, settings.components))
        for index, (scenario, options) in enumerate(SCENARIOS.items()):
            for trial in range(number, trials, tumour_sets):
                simulation = TrialSimulation(seed=1000 + index * trials + trial, **options)
                found[scenario].append(p_values(tumours, scaffold, simulation))
    tables = {scenario: pd.DataFrame(rows).dropna(axis=1) <= 0.05 for scenario, rows in found.items()}
    print(pd.DataFrame({scenario: table.mean() for scenario, table in tables.items()}).round(3).to_string())
    for scenario, table in tables.items():
        print(f"{scenario}: {proportion(int(table['heterogeneity.p'].sum()), trials):.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
