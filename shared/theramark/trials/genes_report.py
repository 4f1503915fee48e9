"""The report of `theramark stats genes`."""

from collections.abc import Mapping

from theramark.arrays import Floats
from theramark.cohort import Cohort
from theramark.report.forest_figures import forest_figure
from theramark.report.page import Block, Report
from theramark.report.wording import p_text
from theramark.stats.estimate import ALPHA
from theramark.trials import blocks
from theramark.trials.findings import GenesFindings, ResponseScan, SurvivalScan
from theramark.trials.patients import arm_names, has_follow_up, populations
from theramark.trials.settings import GenesSettings

SIZES = ("genes", "pairs", "triples")
_PLOTTED, _CURVES, _NAMED = 15, 2, 5
_AMONG = {"all": "", "treated": " in the treated arm", "control": " in the control arm"}
_PREDICTIVE = "Genes that change the effect of treatment"
_CELLS = ("carriers responding", "carriers not responding", "others responding", "others not responding")


def genes_report(
    cohort: Cohort, altered: Mapping[str, Floats], found: GenesFindings, settings: GenesSettings
) -> Report:
    main = next(iter(populations(cohort)))
    content: dict[str, list[Block]] = {}
    for key, scans in found.response.items():
        content[f"Response{_AMONG[key]}"] = [
            block for kind, scan in scans.items() for block in _response(scan, kind, key, plot=key == main)
        ]
    for key, scan in found.survival.items():
        content[f"Survival{_AMONG[key]}"] = _survival(cohort, altered, scan, key, plot=key == main)
    if found.interaction:
        content["Predictive, or only prognostic?"] = _interaction(cohort, altered, found.interaction, found)
    counted: dict[str, ResponseScan | SurvivalScan] = {
        f"{kind.capitalize()} linked to response{_AMONG[main]}": scan
        for kind, scan in found.response.get(main, {}).items()
    }
    if main in found.survival:
        counted[f"Genes linked to survival{_AMONG[main]}"] = found.survival[main]
    if found.interaction:
        counted[_PREDICTIVE] = found.interaction
    headlines = {label: f"{scan.discoveries:,} of {scan.tested:,} tested" for label, scan in counted.items()}
    sections = blocks.sections(content, found.not_estimable, _methods(found, settings))
    return Report(f"{cohort.info.name}: genes and outcome", _verdict(cohort, counted), sections, headlines)


def _verdict(cohort: Cohort, counted: Mapping[str, ResponseScan | SurvivalScan]) -> str:
    if not any(scan.tested for scan in counted.values()):
        return "No gene could be tested: too few patients have each alteration, or each outcome."
    findings = []
    for label, scan in counted.items():
        if isinstance(scan, ResponseScan):
            names = [" + ".join(each.features) for each in scan.strongest[:_NAMED] if each.q < ALPHA]
        else:
            names = [each.feature for each in scan.ratios[:_NAMED] if each.q < ALPHA]
        if names:
            more = f" and {scan.discoveries - len(names):,} more" if scan.discoveries > len(names) else ""
            findings.append(f"{label}: {', '.join(names)}{more}.")
    if not findings:
        return "Nothing tested is linked to outcome at a false discovery rate of 5%."
    if (predictive := counted.get(_PREDICTIVE)) and predictive.tested and not predictive.discoveries:
        findings.append("There is no evidence that any gene changes the effect of treatment.")
    caution = [] if cohort.info.randomised else [blocks.NOT_RANDOMISED]
    return " ".join(
        [
            *findings,
            "The false discovery rate is 5% within each kind of test; confirm this in another cohort.",
            *caution,
        ]
    )


def _response(scan: ResponseScan, kind: str, key: str, plot: bool) -> list[Block]:
    if not scan.tested:
        return [f"No {kind} have enough carriers to be tested."]
    named = {" + ".join(each.features): each for each in scan.strongest}
    rows = (
        {kind: name, **dict(zip(_CELLS, each.table, strict=True))}
        | blocks.cells(each.odds_ratio, "odds ratio")
        | {"p": each.p, "q": each.q, "note": "0.5 added to each cell" if each.corrected else None}
        for name, each in named.items()
    )
    top = {f"{name} (n = {sum(each.table[:2])})": each for name, each in list(named.items())[:_PLOTTED]}
    caption = (
        f"The {kind} with the smallest p, of {scan.tested:,} tested; above 1, carriers respond more often. Being the "
        "pick of many, these ratios are exaggerated: judge them by q."
    )
    suffix = "_control" if key == "control" else ""
    listed = blocks.table(f"response_{kind}{suffix}", f"Fisher's exact test of {kind}, by p.", rows)
    if not plot:
        return listed
    ratios, rates = {name: each.odds_ratio for name, each in top.items()}, {n: p_text(e.q) for n, e in top.items()}
    axis = "Odds ratio of response"
    return [forest_figure(ratios, axis, f"response_{kind}_forest", caption, notes=rates, notes_title="q"), *listed]


def _survival(cohort: Cohort, altered: Mapping[str, Floats], scan: SurvivalScan, key: str, plot: bool) -> list[Block]:
    name = "survival_genes" + ("_control" if key == "control" else "")
    figures: list[Block] = []
    if plot and scan.ratios:
        figures.append(_forest(scan, "Hazard ratio of carriers", name, "above 1, carriers have the event sooner"))
        rows = populations(cohort)[key] & has_follow_up(cohort)
        for rank, each in enumerate(scan.ratios[:_CURVES], start=1):
            groups = {"Altered": rows & (altered[each.feature] == 1), "Wild type": rows & (altered[each.feature] == 0)}
            notes = [f"Hazard ratio {each.ratio}", f"q = {p_text(each.q)}"]
            figures.append(
                blocks.curves(cohort, groups, f"kaplan_meier_{rank}", f"{each.feature}{_AMONG[key]}.", notes)
            )
    return [*figures, *_ratio_table(scan, name, "hazard ratio", {})]


def _interaction(
    cohort: Cohort, altered: Mapping[str, Floats], scan: SurvivalScan, found: GenesFindings
) -> list[Block]:
    figures: list[Block] = []
    if scan.ratios:
        figures.append(
            _forest(scan, "Ratio of hazard ratios", "interaction", "below 1, carriers gain more from treatment")
        )
        feature, names = scan.ratios[0].feature, arm_names(cohort)
        for state, label in ((1, "altered"), (0, "wild_type")):
            rows = has_follow_up(cohort) & (altered[feature] == state)
            arms = {names[key]: rows & arm for key, arm in populations(cohort).items()}
            caption = f"The arms among patients with {feature} {label.replace('_', ' ')}."
            figures.append(blocks.curves(cohort, arms, f"kaplan_meier_{label}", caption, []))
    return [*figures, *_ratio_table(scan, "interaction", "ratio of hazard ratios", found.calls)]


def _forest(scan: SurvivalScan, axis_label: str, name: str, direction: str) -> Block:
    top = {f"{each.feature} (n = {each.carriers})": each for each in scan.ratios[:_PLOTTED]}
    ratios, rates = {label: each.ratio for label, each in top.items()}, {n: p_text(e.q) for n, e in top.items()}
    caption = f"The genes with the smallest p, of {scan.tested:,} tested; {direction}. Judge them by q."
    return forest_figure(ratios, axis_label, f"{name}_forest", caption, notes=rates, notes_title="q")


def _ratio_table(scan: SurvivalScan, name: str, measure: str, calls: Mapping[str, str]) -> list[Block]:
    rows = [
        {"gene": each.feature, "carriers": each.carriers, "profiled": each.patients}
        | blocks.cells(each.ratio, measure)
        | {"p": each.p, "q": each.q}
        | ({"call": calls[each.feature].replace("_", " ")} if calls else {})
        for each in scan.ratios
    ]
    rows += [{"gene": feature, "note": reason} for feature, reason in scan.not_estimable.items()]
    return blocks.table(name, "Each gene's Cox model, by p.", rows) or ["No gene has enough carriers to be tested."]


def _methods(found: GenesFindings, settings: GenesSettings) -> str:
    combined = ""
    if found.combined_features < found.features and settings.size > 1:
        combined = f" Pairs and triples are among the {found.combined_features:,} most often altered."
    zero_cell = "p stays exact" if settings.zero_cell_p == "exact" else "p is that of the corrected ratio"
    return (
        f"The {settings.encoding} encoding gave {found.features:,} features.{combined} A patient who was not profiled "
        "for a gene is left out of its tests. Response: Fisher's exact test, where every row and column of the table "
        f"holds {settings.min_margin} patients; a carrier of a pair or triple has all of its features. With a zero "
        f"cell, 0.5 is added to every cell for the odds ratio, and {zero_cell}. Survival: unadjusted Cox models with "
        f"the likelihood-ratio test, given {settings.min_carriers} carriers and as many others in each arm. q is "
        "Benjamini and Hochberg's false discovery rate within each table. Nothing is adjusted for TMB: a tumour with "
        "many mutations is more likely to carry any gene, so a link may only reflect its burden."
    )
