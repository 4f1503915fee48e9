import os
import subprocess
import sys

import pytest

from theramark.analysis import Context
from theramark.errors import CancelledError
from theramark_services.runtime.artefacts import Artefacts
from theramark_services.runtime.checkpoints import StoredCheckpoints

CALLS = []


def times(factor, item):
    CALLS.append(item)
    return factor * item


def test_an_interrupted_map_repeats_only_its_unfinished_tasks(tmp_path):
    def stop_after_two(stage, done, total):
        if done == 2:
            raise CancelledError

    checkpoints = StoredCheckpoints(Artefacts(str(tmp_path)))
    with pytest.raises(CancelledError):
        list(Context(checkpoints=checkpoints, progress=stop_after_two).map("", times, 10, [1, 2, 3], resumable=True))
    context = Context(checkpoints=checkpoints)
    assert list(context.map("", times, 10, [1, 2, 3], resumable=True)) == [10, 20, 30]
    assert CALLS == [1, 2, 3]
    assert list(context.map("", times, 7, [1, 2], resumable=True)) == [7, 14], "other inputs share no checkpoint"
    checkpoints.clear()
    assert not list(tmp_path.glob("checkpoints/*"))


def test_a_cohort_has_the_same_key_in_every_process(simulated_file):
    code = (
        "import sys; from theramark.analysis.checkpoints import key_of; from theramark.cohort import load_cohort;"
        "print(key_of(load_cohort(sys.argv[1])))"
    )
    keys = {
        subprocess.check_output([sys.executable, "-c", code, simulated_file], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(keys) == 1
