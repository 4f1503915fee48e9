"""What an analysis returns, and the last step of each: provenance, the model card and registration."""

import json
import platform
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from theramark.analysis.context import AnalysisSettings, Context
from theramark.cohort import Cohort
from theramark.cohort.fingerprints import fingerprints
from theramark.models.format import to_files
from theramark.models.frozen import FrozenModel
from theramark.report.files import csv_bytes, write_files
from theramark.report.page import Report, Section, Table

_RECORDED_PACKAGES = ("theramark", "numpy", "scipy", "numba", "scikit-learn")


@dataclass
class Result:
    """`summary` is `result.json`. `patient_tables` are saved beside the report but never shown in it.

    Each of `more_models` is registered as NAME-suffix beside the main model.
    """

    summary: dict[str, Any]
    report: Report
    model: FrozenModel | None = None
    patient_tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    more_models: dict[str, FrozenModel] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {table.name: table.frame for table in self.report.tables} | self.patient_tables

    def models_named(self, name: str) -> dict[str, FrozenModel]:
        main = {name: self.model} if self.model else {}
        return main | {f"{name}-{suffix}": model for suffix, model in self.more_models.items()}

    def files(self) -> dict[str, bytes]:
        files = {
            "result.json": json.dumps(self.summary, indent=2, allow_nan=False, ensure_ascii=False).encode(),
            "report.html": self.report.html().encode(),
            **{f"{name}.csv": csv_bytes(frame) for name, frame in self.tables.items()},
            **{f"figures/{figure.name}.svg": figure.svg.encode() for figure in self.report.figures},
        }
        # A model that holds patients' rows leaves the registry only by an explicit export.
        for folder, model in self.models_named("model").items():
            if not model.card.holds_patient_rows:
                files |= {f"{folder}/{name}": content for name, content in to_files(model).items()}
        return files

    def save(self, folder: str | Path) -> None:
        write_files(Path(folder), self.files())


def conclude(result: Result, analysis: str, cohort: Cohort, settings: AnalysisSettings, context: Context) -> Result:
    """Complete a result with who was analysed and how to repeat it, and register its model if it is named.

    `cohort` holds the patients analysed. The summary may hold pydantic models; they become JSON here.
    """
    info = cohort.info
    described = {
        "name": info.name,
        "patients": len(cohort),
        "simulated": info.simulated,
        "left_out": info.flow,
        "notes": info.notes,
    }
    provenance = {
        "settings": settings.model_dump(mode="json"),
        "inputs": info.inputs,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _RECORDED_PACKAGES},
    }
    head = {
        "analysis": analysis,
        "summary": result.report.verdict,
        "cohort": described | result.summary.get("cohort", {}),
    }
    result.summary = to_jsonable_python(head | result.summary | head | provenance)
    result.report.simulated = info.simulated
    result.report.sections.append(_provenance_section(cohort, result.summary))
    if result.model and settings.name:
        digests = [digest for sample in fingerprints(cohort) for digest in sample]
        models = result.models_named(settings.name)
        references = [context.models().register(name, model, digests) for name, model in models.items()]
        result.summary |= {"model": references[0], "models": references}
    return result


def _provenance_section(cohort: Cohort, summary: dict[str, Any]) -> Section:
    left_out = cohort.info.flow
    flow = [
        ("Samples in the files", len(cohort) + sum(left_out.values())),
        *((f"Left out: {reason}", count) for reason, count in left_out.items()),
        ("Analysed", len(cohort)),
    ]
    record = [
        (group, key, str(value))
        for group in ("settings", "versions", "inputs")
        for key, value in summary[group].items()
    ]
    return Section(
        "Patients and provenance",
        [
            Table("patient_flow", "Who is in, and who is out.", pd.DataFrame(flow, columns=["step", "samples"])),
            *cohort.info.notes,
            Table(
                "provenance",
                "Settings, versions and each input's SHA-256.",
                pd.DataFrame(record, columns=["group", "key", "value"]),
            ),
        ],
    )
