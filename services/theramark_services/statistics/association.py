"""The calls of association.proto."""

from theramark.errors import InputError, LimitError
from theramark.stats.association import Alternative, chi_squared, spearman, wilcoxon
from theramark.stats.attempts import Attempts
from theramark.stats.checks import probabilities
from theramark.stats.combinations import MOST_FEATURES, scan_combinations
from theramark.stats.fisher import ZeroCellP, fisher_tests
from theramark.stats.groups import baseline_table, compare_marker, spread
from theramark.stats.multiplicity import benjamini_hochberg, westfall_young
from theramark.stats.permutation import monte_carlo_p
from theramark_services.api import association_pb2 as messages
from theramark_services.statistics.conversion import by_name, choice, filled, floats, in_rows, matrix_of

# Keeps the response under gRPC's default limit of 4 MiB.
_MOST_KEPT = 10_000


def compare_samples(request: messages.CompareSamplesRequest) -> messages.CompareSamplesResponse:
    first, second = floats(request.first), floats(request.second)
    alternative, attempt = choice(request.alternative, Alternative, "alternative"), Attempts()
    if not request.paired:
        return filled(messages.CompareSamplesResponse(), dict(compare_marker(first, second, alternative)))
    fields = {
        "first": spread(first),
        "second": spread(second),
        "wilcoxon": attempt("wilcoxon", wilcoxon, first, second, alternative),
        "spearman": attempt("spearman", spearman, first, second),
        "not_estimable": attempt.reasons,
    }
    return filled(messages.CompareSamplesResponse(), fields)


def test_table(request: messages.TestTableRequest) -> messages.TestTableResponse:
    table = in_rows(request.counts, request.columns or 2, "counts")
    zero_cell_p = choice(request.zero_cell_p, ZeroCellP, "zero_cell_p")
    fields = {
        "chi_squared": chi_squared(table),
        "fisher": fisher_tests(table, zero_cell_p)[0] if table.shape == (2, 2) else None,
    }
    return filled(messages.TestTableResponse(), fields)


def scan_features(request: messages.ScanFeaturesRequest) -> messages.ScanFeaturesResponse:
    if request.keep > _MOST_KEPT:
        raise LimitError(f"At most {_MOST_KEPT:,} combinations can be returned.")
    altered, _ = matrix_of(request.features, len(request.outcome), MOST_FEATURES[1])
    given = {field.name: value for field, value in request.ListFields() if field.name in ("size", "min_margin", "keep")}
    zero_cell_p = choice(request.zero_cell_p, ZeroCellP, "zero_cell_p")
    scan = scan_combinations(altered, floats(request.outcome), zero_cell_p=zero_cell_p, **given)
    return filled(messages.ScanFeaturesResponse(), dict(scan))


def tabulate_baseline(request: messages.TabulateBaselineRequest) -> messages.TabulateBaselineResponse:
    rows = baseline_table(by_name(request.numbers, request.categories), floats(request.in_first))
    return filled(messages.TabulateBaselineResponse(), {"rows": rows})


def adjust_tests(request: messages.AdjustTestsRequest) -> messages.AdjustTestsResponse:
    if not (request.p or request.observed):
        raise InputError("Give 'p', or 'observed' with 'null_draws'.")
    response = messages.AdjustTestsResponse()
    if request.p:
        response.q.extend(benjamini_hochberg(probabilities(floats(request.p), "p-value")))
    if request.observed:
        observed, null = floats(request.observed), in_rows(request.null_draws, len(request.observed), "null_draws")
        own = [monte_carlo_p(value, draws) for value, draws in zip(observed, null.T, strict=True)]
        filled(response, {"permutation": own, "family": westfall_young(observed, null)})
    return response
