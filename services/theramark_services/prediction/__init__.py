"""The Prediction service: the registry of frozen models, and scoring."""
