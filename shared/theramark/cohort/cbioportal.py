"""A cBioPortal study: its clinical tables, three kinds of alteration, case lists and panels."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from theramark.cohort.assays import KINDS, Kind
from theramark.cohort.clinical import ClinicalTable, read_clinical
from theramark.cohort.copy_number import read_copy_number
from theramark.cohort.maf import Calls, calls_from, read_maf
from theramark.cohort.panels import Panel, read_fields, read_panel
from theramark.cohort.sources import Sources
from theramark.cohort.tables import column_key, find_column, read_table
from theramark.cohort.values import is_missing
from theramark.errors import InputError, LimitError

MAX_UNPACKED_BYTES = 50 << 30
MAX_ARCHIVE_MEMBERS = 100_000

# Current file names first, then those of older releases.
_FILES = {
    "samples": ("data_clinical_sample.txt", "data_bcr_clinical_data_sample.txt", "data_clinical.txt"),
    "patients": ("data_clinical_patient.txt", "data_bcr_clinical_data_patient.txt"),
    "mutation": ("data_mutations.txt", "data_mutations_extended.txt"),
    "copy_number": ("data_cna.txt",),
    "rearrangement": ("data_sv.txt", "data_fusions.txt"),
    "matrix": ("data_gene_panel_matrix.txt", "data_gene_matrix.txt"),
}
_CASE_LISTS = {"mutation": "cases_sequenced.txt", "copy_number": "cases_cna.txt", "rearrangement": "cases_sv.txt"}
_MATRIX_COLUMNS = {
    "mutation": ("mutations",),
    "copy_number": ("cna", "gistic"),
    "rearrangement": ("structural_variants", "sv", "fusion"),
}


@dataclass
class Study:
    """`profiled` maps each kind that the study has to its samples, each with its panel's name if stated."""

    clinical: list[ClinicalTable]
    calls: list[Calls] = field(default_factory=list)
    profiled: dict[Kind, dict[str, str | None]] = field(default_factory=dict)
    copy_number_gaps: dict[str, frozenset[str]] = field(default_factory=dict)
    panels: dict[str, Panel] = field(default_factory=dict)


def read_study(location: Path, sources: Sources) -> Study:
    with _unpacked(location, sources) as folder:
        files = {path.name.casefold(): path for path in sorted(folder.rglob("*.txt"), reverse=True)}

        def find(*names: str) -> Path | None:
            return next((sources.record(files[name]) for name in names if name in files), None)

        if not (samples := find(*_FILES["samples"])):
            raise InputError(f"{location.name}: not a cBioPortal study, as it has no data_clinical_sample.txt.")
        study = Study([read_clinical(samples, id_column="SAMPLE_ID")])
        if patients := find(*_FILES["patients"]):
            study.clinical.append(read_clinical(patients, id_column="PATIENT_ID"))
        for name, listed in files.items():
            if "gene_panel" in name and "gene_list" in (fields := read_fields(listed)):
                study.panels[fields.get("stable_id", listed.stem)] = read_panel(sources.record(listed))
        matrix = find(*_FILES["matrix"])
        stated = _stated_panels(study.clinical[0], read_clinical(matrix) if matrix else None)
        for kind in KINDS:
            if not (path := find(*_FILES[kind])):
                continue
            if kind == "copy_number":
                calls, study.copy_number_gaps = read_copy_number(path)
            else:
                calls = read_maf(path) if kind == "mutation" else _read_rearrangements(path)
            if case_list := find(_CASE_LISTS[kind]):
                members = read_fields(case_list).get("case_list_ids", "").split("\t")
            elif kind == "mutation":
                # With no case list, a sample that a panel matrix gives no panel was not sequenced.
                members = [sample for sample, panel in stated[kind].items() if panel or not matrix]
            else:
                members = list(study.profiled.get("mutation", ())) if kind == "rearrangement" else []
            study.calls.append(calls)
            study.profiled[kind] = {sample: stated[kind].get(sample) for sample in [*members, *calls.samples]}
    return study


def _stated_panels(samples: ClinicalTable, matrix: ClinicalTable | None) -> dict[Kind, dict[str, str | None]]:
    """Each sample's panel by kind. The gene matrix outranks the GENE_PANEL column."""

    def named_in(table: ClinicalTable | None, headers: tuple[str, ...]) -> dict[str, str | None]:
        found = [name for name in table.columns if column_key(name) in headers] if table else []
        pairs = zip(table.ids, table.columns[found[0]], strict=True) if table and found else ()
        return {sample: None if is_missing(panel) else panel for sample, panel in pairs}

    sequenced = dict.fromkeys(samples.ids) | named_in(samples, ("gene_panel",))
    sequenced |= named_in(matrix, _MATRIX_COLUMNS["mutation"])
    return {kind: sequenced | named_in(matrix, _MATRIX_COLUMNS[kind]) for kind in KINDS}


def _read_rearrangements(path: Path) -> Calls:
    """One row for each gene at a breakpoint, from the current layout or the older fusions file."""
    table = read_table(path, expect=["Sample_Id", "Tumor_Sample_Barcode"])
    present = {column_key(name): table[name] for name in table.column_names}
    header = "Sample_Id" if "sample_id" in present else "Tumor_Sample_Barcode"
    samples = table[find_column(table.column_names, header, path.name)]
    sides = [present[key] for key in ("site1_hugo_symbol", "site2_hugo_symbol", "hugo_symbol") if key in present]
    if not sides:
        raise InputError(f"{path.name}: there is no Site1_Hugo_Symbol or Hugo_Symbol column.")
    shared = {"sample": samples, "effect": pa.repeat("rearrangement", table.num_rows)}
    for key in present.keys() & {"sv_status", "fusion_status"}:
        shared["origin"] = present[key]
    return calls_from(pa.concat_tables(pa.table(shared | {"gene": side}) for side in sides), path.name)


@contextmanager
def _unpacked(location: Path, sources: Sources) -> Iterator[Path]:
    if location.is_dir():
        yield location
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            with tarfile.open(sources.record(location)) as archive:
                total = 0
                for count, member in enumerate(archive, start=1):
                    total += member.size
                    if total > MAX_UNPACKED_BYTES or count > MAX_ARCHIVE_MEMBERS:
                        raise LimitError(
                            f"{location.name}: an archive may hold at most {MAX_UNPACKED_BYTES >> 30} GiB "
                            f"in {MAX_ARCHIVE_MEMBERS:,} files."
                        )
                    if member.isfile():
                        archive.extract(member, folder, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise InputError(f"{location.name}: not a usable .tar.gz archive ({error}).") from None
        yield Path(folder)
