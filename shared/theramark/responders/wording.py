"""The sentences that state a conclusion. Without randomisation, none of them says "benefit"."""

from theramark.responders.overlap import MOST_SEPARABLE, Overlap
from theramark.stats.estimate import ALPHA
from theramark.stats.permutation import MonteCarloP

_NOT_CAUSAL = "the arms were not randomised, so this is an association and says nothing of cause"


def verdict(found: MonteCarloP, randomised: bool) -> str:
    evidence = "evidence" if found.p < ALPHA else "no evidence"
    test = f"(p = {found.p:.2g}, from {found.draws:,} permutations)"
    if randomised:
        return f"There is {evidence} that benefit from the treated arm differs between patients {test}."
    return (
        f"There is {evidence} that the gap in outcome between the arms differs between patients {test}; {_NOT_CAUSAL}."
    )


def not_estimable(overlap: Overlap) -> str:
    return (
        "Whether benefit differs between patients is not estimable: the arms were not randomised and overlap too "
        f"little, since a forest tells them apart with AUC {overlap.auc:.3f} and the limit is {MOST_SEPARABLE}. "
        "No scores or models were made."
    )


def model_evidence(subject: str, p: float, heterogeneity_p: float, randomised: bool) -> str:
    """A model claims evidence only if the main test does too, or it would be a second chance at a false claim."""
    shown = "showed evidence" if max(p, heterogeneity_p) < ALPHA else "showed no evidence"
    test = f"p = {p:.2g}"
    if p < ALPHA <= heterogeneity_p:
        test += f" by itself, which does not count since the trial's main test gave p = {heterogeneity_p:.2g}"
    if randomised:
        return f"{subject} {shown} of finding the patients who gain more from the treated arm ({test})."
    return f"{subject} {shown} of following the gap in outcome between the arms ({test}); {_NOT_CAUSAL}."
