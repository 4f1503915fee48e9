"""The peer of benchmarks/serving.py: a stock BentoML service around the same encoder and scikit-learn models."""

import os
import pickle
from pathlib import Path

import bentoml

from theramark.cohort.records import Patient, cohort_of


@bentoml.service
class Peer:
    def __init__(self):
        self.encoder, self.models = pickle.loads(Path(os.environ["PEER_MODELS"]).read_bytes())

    @bentoml.api
    def predict(self, model: str, sample: dict) -> dict:
        patient = Patient(sample["sample_id"], "exome", sample.get("variants", []), calls=sample["assay"]["calls"])
        features = self.encoder.transform(cohort_of([patient])).values
        return {"probability": float(self.models[model].predict_proba(features)[0, 1])}
