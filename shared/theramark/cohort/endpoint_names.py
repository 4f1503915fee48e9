"""What the names of an endpoint's columns say that it is."""

import re
from typing import NamedTuple


class Named(NamedTuple):
    """A hint is enough for `kind`, which only keeps unlike endpoints apart. `title` is shown, so it must be certain."""

    kind: str | None = None
    title: str | None = None


# By abbreviation, with the other words that hint at each. Progression is first, since its columns often name death too.
_ENDPOINTS = {
    "pfs": (Named("progression", "Progression-free survival"), {"ttp", "progression", "progressed"}),
    "os": (Named("overall survival", "Overall survival"), {"overall", "death", "dead", "died", "deceased", "vital"}),
}
# An abbreviation that runs into its column's role, as in `PFStime`, is a word too.
_WORD = re.compile(f"(?:{'|'.join(_ENDPOINTS)})(?=time|status|event|cens|day|week|month|year)|[a-z]+")


def endpoint_named(*names: str | None) -> Named:
    """The first telling name gives the kind. The title needs that kind's abbreviation, and no other's."""
    each_name = [words_of(name) for name in names if name]
    abbreviations = set(_ENDPOINTS) & set().union(*each_name)
    for words in each_name:
        for abbreviation, (named, hints) in _ENDPOINTS.items():
            if words & {abbreviation, *hints}:
                return named if abbreviations == {abbreviation} else Named(named.kind)
    return Named()


def words_of(name: str) -> set[str]:
    return set(_WORD.findall(name.casefold()))
