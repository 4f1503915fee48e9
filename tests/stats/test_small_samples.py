"""However few and tied the patients, a statistic is finite or is refused with a reason."""

import json
from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_jsonable_python

from theramark.errors import NotEstimableError
from theramark.stats.cox import fit_cox
from theramark.stats.groups import baseline_table, compare_marker
from theramark.stats.interaction import cox_interaction, rmst_interaction
from theramark.stats.interaction_permutation import InteractionData, permute_arms
from theramark.stats.kaplan_meier import censoring_curve, kaplan_meier
from theramark.stats.log_rank import log_rank
from theramark.stats.performance import PerformanceSettings, Predictions, performance
from theramark.stats.rmst import pseudo_observations, rmst, rmst_difference
from theramark.stats.schoenfeld import schoenfeld_test
from theramark.stats.subgroup_effects import effect_by_subgroup

PATIENTS = st.lists(
    st.tuples(st.integers(0, 6), st.booleans(), st.booleans(), st.integers(0, 4)), min_size=1, max_size=14
)


@settings(max_examples=100)
@given(PATIENTS)
def test_every_statistic_is_finite_or_refused(patients):
    time, event, arm, marker = np.array(patients, dtype=float).T
    terms, measures = np.column_stack([arm, marker]), {"probability": True, "parameters": 1, "bootstraps": 100}
    for statistic in (
        lambda: kaplan_meier(time, event).median("log-log"),
        lambda: censoring_curve(time, event).median(),
        lambda: log_rank(time, event, marker, arm, gamma=1),
        lambda: fit_cox(time, event, terms, robust=True).terms(),
        lambda: schoenfeld_test(fit_cox(time, event, terms)),
        lambda: rmst_difference(time, event, arm, 3),
        lambda: cox_interaction(time, event, arm, marker),
        lambda: rmst_interaction(time, event, arm, marker, tau=3),
        lambda: permute_arms(InteractionData(time, event, arm), [marker], draws=5),
        lambda: effect_by_subgroup(time, event, arm, marker > 1),
        lambda: compare_marker(marker[arm == 1], marker[arm == 0]),
        lambda: baseline_table({"number": marker, "category": time.astype(str).astype(object)}, arm),
        lambda: performance(Predictions(event, marker / 4, time), PerformanceSettings(**measures)),
        lambda: performance(Predictions(event, marker, arm, time), PerformanceSettings(horizons=(2,))),
    ):
        with suppress(NotEstimableError):
            text = json.dumps(to_jsonable_python(statistic()))
            assert "NaN" not in text
            assert "Infinity" not in text


@given(PATIENTS)
def test_pseudo_observations_equal_leaving_each_patient_out(patients):
    # Two patients are followed to tau, so that every curve without one patient reaches it.
    time, event = np.array([(1, 1, 0, 0), (5, 0, 0, 0), (5, 1, 0, 0), *patients], dtype=float).T[:2]
    size, whole = len(time), rmst(time, event, 5).estimate
    without = np.array([rmst(np.delete(time, row), np.delete(event, row), 5).estimate for row in range(size)])
    np.testing.assert_allclose(pseudo_observations(time, event, 5), size * whole - (size - 1) * without, atol=1e-9)
