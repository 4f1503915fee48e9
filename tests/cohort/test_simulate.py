import pytest

from theramark.cohort.simulate import Simulation, simulate
from theramark.errors import InputError
from theramark.responders.simulate import TrialSimulation, simulate_trial

WRITERS = {
    "cohort": lambda folder, seed: simulate(folder, Simulation(patients=20, genes=20, seed=seed)),
    "trial": lambda folder, seed: simulate_trial(folder, TrialSimulation(patients=20, genes=60, seed=seed)),
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("name", ["cohort.toml", "clinical.csv"])
def test_a_simulation_never_replaces_real_files(tmp_path, kind, name):
    (tmp_path / name).write_text("real")
    with pytest.raises(InputError, match="not from a simulation"):
        WRITERS[kind](tmp_path, 0)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "real")]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_simulation_replaces_an_earlier_one(tmp_path, kind):
    first, second = (WRITERS[kind](tmp_path, seed).with_name("clinical.csv").read_text() for seed in range(2))
    assert first != second


def test_an_effect_on_an_unknown_group_of_variants_is_refused(tmp_path):
    with pytest.raises(InputError, match="not MYC_AMP"):
        simulate(tmp_path, Simulation(patients=20, predictive={"MYC_AMP": 1}))
