"""The one nested-validation loop, its baselines and its verdicts."""
