import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

GOLDEN = Path(__file__).parent / "golden"


@pytest.fixture(scope="session")
def answers():
    return json.loads((GOLDEN / "answers.json").read_text())


@pytest.fixture(scope="session", params=["tied", "censored", "small"])
def trial(request, answers):
    """A simulated trial's columns, with R's answers for it as `r`."""
    table = np.genfromtxt(GOLDEN / f"{request.param}.csv", delimiter=",", names=True)
    columns = {name: table[name].copy() for name in table.dtype.names}
    terms = np.column_stack([columns[name] for name in ("arm", "marker", "age", "sex")])
    return SimpleNamespace(
        **columns, terms=terms, outcome=(columns["time"], columns["event"]), r=answers[request.param]
    )
