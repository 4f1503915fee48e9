"""One small result of every kind, from a trial whose every name holds markup."""

import json
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from tests.browser import MARKUP
from tests.support import not_randomised, with_expression

from theramark import trials
from theramark.analysis import Context
from theramark.biology.immune import ImmuneSettings, immune, load_immune_input
from theramark.biology.pathways import GeneList, Network, PathwaySettings, pathways
from theramark.classifiers import ClassifySettings, classify
from theramark.cohort import load_cohort
from theramark.cohort.simulate import Simulation, simulate
from theramark.encoding.immune_markers import SINGLE_GENES
from theramark.inspection.analysis import inspect
from theramark.responders import ResponderSettings, responders
from theramark.responders.simulate import TrialSimulation, draw_tumours
from theramark.search import SearchSettings, search
from theramark.survival import SurvivalSettings, survival
from theramark.validation.compare import CompareSettings, compare
from theramark.validation.evaluate import EvaluateSettings, evaluate
from theramark.validation.recalibrate import RecalibrateSettings, recalibrate


def marked_trial(folder, seed):
    """Variants, expression, both outcomes and two arms, read from files as a user's would be."""
    path = simulate(folder, Simulation(patients=240, genes=24, control_share=0.4, seed=seed))
    tumours = draw_tumours(TrialSimulation(patients=240, genes=120))
    clinical = pd.read_csv(folder / "clinical.csv")
    for column in ("sample_id", "sex", "arm"):
        clinical[column] += MARKUP
    clinical["chance"] = (clinical["tmb"].rank() / 300).round(3)
    clinical.rename(columns={"age": f"age{MARKUP}"}).to_csv(folder / "clinical.csv", index=False)
    variants, panel = pd.read_csv(folder / "variants.tsv", sep="\t"), pd.read_csv(folder / "panel.csv")
    variants["Tumor_Sample_Barcode"] += MARKUP
    for table, name in ((variants, "variants.tsv"), (panel, "panel.csv")):
        table["Hugo_Symbol"] += MARKUP
        table.to_csv(folder / name, sep="\t" if name.endswith("tsv") else ",", index=False)
    genes = [*SINGLE_GENES, *(f"E{number}{MARKUP}" for number in range(120 - len(SINGLE_GENES)))]
    values = tumours.values + np.random.default_rng(seed).uniform(0, 0.5, tumours.values.shape)
    pd.DataFrame(values.T, pd.Index(genes, name="gene"), clinical["sample_id"]).to_csv(folder / "expression.csv")
    text = path.read_text().replace('name = "simulated"', f"name = {json.dumps(f'</title>{MARKUP} 試験 $x$')}")
    for word in ("age", "treated", "control"):
        text = text.replace(f'"{word}"', json.dumps(word + MARKUP))
    path.write_text(f'{text}\n[expression]\nfile = "expression.csv"\nscale = "log2"\n')
    return load_cohort(path)


def without_survival(cohort):
    return replace(cohort, columns={key: cohort.columns[key] for key in cohort.columns.keys() - {"time", "event"}})


class Gallery:
    """Each result is made when it is first asked for. Those that freeze a model name it `gallery-KIND`."""

    def __init__(self, folder, registry, data):
        self.folder, self.context, self.data = folder, Context(registry=registry), data
        self.trial, self.other = (marked_trial(folder / f"trial-{seed}", seed) for seed in (1, 2))
        self._made = {}

    def __getitem__(self, kind):
        if kind not in self._made:
            self._made[kind] = KINDS[kind][0](self)
        return self._made[kind]

    def model(self, kind):
        return self[kind].summary["model"]

    def train(self, analysis, settings, kind, patients=240, **values):
        return analysis(self.trial.take(np.arange(patients)), settings(name=f"gallery-{kind}", **values), self.context)

    def classify(self, method, **values):
        return self.train(classify, ClassifySettings, method, method=method, repeats=1, folds=3, **values)

    def evaluate(self, kind):
        return evaluate(self.other, EvaluateSettings(model=self.model(kind)), self.context)

    def compare(self, *kinds):
        return compare(self.other, CompareSettings(models=tuple(map(self.model, kinds))), self.context)

    def pathways(self):
        genes = sorted(self.trial.assays[0].targets["mutation"].genes) + [f"G{number}" for number in range(40)]
        ring = Network(name=MARKUP, sources=genes * 2, targets=[*genes[1:], *genes[:1], *genes[3:], *genes[:3]])
        sets = [GeneList(name=f"{MARKUP} {'a long name ' * start}", genes=genes[start::7]) for start in range(7)]
        settings = PathwaySettings(model=self.model("search"), networks=[ring], gene_sets=sets, draws=19, top_genes=20)
        return pathways(settings, self.context)

    def immune_scores(self):
        tables, sample = self.data / "reference" / "immune", f"S{MARKUP}"
        matrix = pd.read_csv(tables / "EXPR.txt", sep="\t", index_col=0).rename(columns={"TCGA-04-1348": sample})
        matrix.to_csv(self.folder / "matrix.csv")
        return immune(
            load_immune_input(self.folder / "matrix.csv", tables=str(tables)), ImmuneSettings(samples=[sample])
        )

    @cached_property
    def confounded(self):
        """Not randomised, and expression gives the arm away."""
        values = self.trial.expression.values + 5 * self.trial.columns["arm"][:, None]
        return not_randomised(with_expression(self.trial, values=values))


_SEARCH = {"runs": 1, "generations": 8, "population": 80, "folds": 3}
_RESPONDERS = {"bands": 3, "points": 8, "draws": 20, "permutations": 49, "subsamples": 2, "folds": 2}
_SURVIVAL = {"repeats": 1, "folds": 2, "inner_folds": 2}
_RESPONSE = "roc gain calibration decision_curve groups groups_cox"
_RISK = "risk_groups calibration gain"

# Each kind: how to make it, and figures that its page must show.
KINDS = {
    "inspect": (lambda g: inspect(g.trial), "oncoplot commonest_short_variants expression_samples"),
    "search": (
        lambda g: g.train(search, SearchSettings, "search", **_SEARCH),
        "roc gain convergence signatures contributions",
    ),
    "logistic": (lambda g: g.classify("logistic"), f"{_RESPONSE} importance"),
    "auto": (lambda g: g.classify("auto"), f"{_RESPONSE} importance"),
    "forest": (lambda g: g.classify("forest", trees=20, screening_splits=1), f"{_RESPONSE} screening"),
    "network": (lambda g: g.classify("network", epochs=5), "roc training_curves"),
    "survival": (
        lambda g: g.train(survival, SurvivalSettings, "net", method="elastic_net", **_SURVIVAL),
        f"{_RISK} importance",
    ),
    "survival-all": (
        lambda g: g.train(
            survival,
            SurvivalSettings,
            "all",
            60,
            method="all",
            svm_kernel="linear",
            svm_objective="ranking",
            **_SURVIVAL,
        ),
        f"{_RISK} heat_map",
    ),
    "responders": (
        lambda g: g.train(responders, ResponderSettings, "gain", **_RESPONDERS),
        "survival_direct_responders null_distribution module_correlations survival_panel_upper",
    ),
    "responders-not-estimable": (lambda g: responders(g.confounded, ResponderSettings(**_RESPONDERS)), "overlap"),
    "stats-arms": (lambda g: trials.compare_arms(g.trial), "kaplan_meier subgroup_forest cox_forest"),
    "stats-arms-response": (lambda g: trials.compare_arms(without_survival(g.trial)), "response_rates subgroup_forest"),
    "stats-genes": (lambda g: trials.screen_genes(g.trial), "response_genes_forest interaction_forest kaplan_meier_1"),
    "stats-marker": (
        lambda g: trials.examine_marker(g.trial, trials.MarkerSettings(marker=f"age{MARKUP}", permutations=20)),
        "interaction_forest arms_high by_response kaplan_meier_treated",
    ),
    "stats-groups": (
        lambda g: trials.compare_groups(g.trial, trials.GroupsSettings(by="sex")),
        "kaplan_meier cox_forest",
    ),
    "stats-score": (
        lambda g: trials.assess_score(
            g.trial, trials.ScoreSettings(score="chance", against=f"age{MARKUP}", probability=True)
        ),
        "roc subgroup_forest calibration decision_curve",
    ),
    "pathways": (Gallery.pathways, "heat_map sub_network"),
    "immune": (Gallery.immune_scores, "immunophenogram_1 immunophenogram_2 cell_fractions"),
    "immune-groups": (
        lambda g: immune(g.other, ImmuneSettings(model=g.model("search")), g.context),
        "group_differences survival_without_drug",
    ),
    "evaluate-response": (lambda g: g.evaluate("search"), _RESPONSE),
    "evaluate-survival": (lambda g: g.evaluate("survival"), _RISK),
    "evaluate-benefit": (lambda g: g.evaluate("responders"), "survival_responders"),
    "compare-response": (lambda g: g.compare("search", "logistic"), "roc models"),
    "compare-survival": (lambda g: g.compare("survival", "survival-all"), "models"),
    "recalibrate": (
        lambda g: recalibrate(g.other, RecalibrateSettings(model=g.model("search")), g.context),
        "calibration",
    ),
}
