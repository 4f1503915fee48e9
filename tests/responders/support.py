from theramark.responders.simulate import TrialSimulation

SMALL_TRIAL = TrialSimulation(patients=240, genes=300, benefit="gradient", hazard_ratio=0.08)
SMALL = {"bands": 4, "points": 12, "draws": 30, "permutations": 199, "subsamples": 4, "folds": 3, "module_genes": 100}
