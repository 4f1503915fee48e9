import pytest

from theramark.cohort.endpoint_names import endpoint_named


@pytest.mark.parametrize(
    ("time", "status", "kind", "title"),
    [
        ("PFS(days)", "POD on vem", "progression", "Progression-free survival"),
        ("time", "OS.CNSR", "overall survival", "Overall survival"),
        ("PFS", "progressed or died", "progression", "Progression-free survival"),
        ("months", "death or progression", "progression", None),
        ("TTP", "status", "progression", None),
        ("DSS_MONTHS", "died of disease", "overall survival", None),
        ("PFS_MONTHS", "OS_STATUS", "progression", None),
        ("time to progression", "OS_STATUS", "progression", None),
        ("PFStime", "PFSevent", "progression", "Progression-free survival"),
        ("osteo_days", "status", None, None),
        ("dose", "status", None, None),
    ],
)
def test_a_hint_gives_the_kind_and_only_an_uncontested_abbreviation_gives_the_title(time, status, kind, title):
    assert endpoint_named(time, status) == (kind, title)
