"""A cBioPortal study: its clinical tables, three kinds of alteration, case lists and panels."""

import re
import tarfile
import tempfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from theramark.cohort.assays import KINDS, Kind
from theramark.cohort.calls import Calls, calls_from
from theramark.cohort.clinical import ClinicalTable, read_clinical
from theramark.cohort.copy_number import read_burdens, read_copy_number
from theramark.cohort.maf import USUAL_FIELDS, read_maf
from theramark.cohort.panels import Panel, read_fields, read_panel
from theramark.cohort.sources import Sources
from theramark.cohort.tables import column_key, find_column, read_table
from theramark.cohort.text import check_expansion
from theramark.cohort.values import is_missing
from theramark.errors import InputError, LimitError

MAX_ARCHIVE_MEMBERS = 10_000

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
_WANTED = re.compile(
    "|".join([*(name for names in _FILES.values() for name in names), *_CASE_LISTS.values(), "gene_panel", r"\.seg"]),
    re.IGNORECASE,
)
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
    burdens: dict[str, float] = field(default_factory=dict)


def read_study(
    location: Path, sources: Sources, fields: Collection[str] = USUAL_FIELDS, with_mutations: bool = True
) -> Study:
    """Without `with_mutations` the study still says who was sequenced, for mutations that come from elsewhere."""
    with _unpacked(location, sources) as folder:
        everything = sorted((path for path in folder.rglob("[!.]*") if _is_study_file(path.name)), reverse=True)
        files = {path.name.casefold().removesuffix(".gz"): path for path in everything}
        if len({path.parent for path in everything if path.name.casefold() in _FILES["samples"]}) > 1:
            raise InputError(f"{location.name} holds several studies. Name the folder of one.")

        def find(*names: str) -> Path | None:
            found = next((files[name] for name in names if name in files), None)
            return sources.record(found) if found and folder == location else found

        if not (samples := find(*_FILES["samples"])):
            raise InputError(f"{location.name}: not a cBioPortal study, as it has no data_clinical_sample.txt.")
        study = Study([read_clinical(samples, id_column="SAMPLE_ID")])
        if patients := find(*_FILES["patients"]):
            study.clinical.append(read_clinical(patients, id_column="PATIENT_ID"))
        for name, listed in files.items():
            if "gene_panel" in name and "gene_list" in (described := read_fields(listed)):
                study.panels[described.get("stable_id", listed.stem)] = read_panel(find(name) or listed)
        if segments := find(*(name for name in files if name.endswith(".seg"))):
            study.burdens = read_burdens(segments)
        matrix = find(*_FILES["matrix"])
        stated = _stated_panels(study.clinical[0], read_clinical(matrix) if matrix else None)
        for kind in KINDS:
            if not (path := find(*_FILES[kind])):
                continue
            if kind == "copy_number":
                levels = read_copy_number(path)
                calls, study.copy_number_gaps = levels.calls, levels.gaps
            else:
                calls = read_maf(path, fields=fields) if kind == "mutation" else _read_rearrangements(path)
            if case_list := find(_CASE_LISTS[kind]):
                members = read_fields(case_list).get("case_list_ids", "").split("\t")
            elif kind == "mutation":
                # With no case list, a sample that a panel matrix gives no panel was not sequenced.
                members = [sample for sample, panel in stated[kind].items() if panel or not matrix]
            else:
                members = list(study.profiled.get("mutation", ())) if kind == "rearrangement" else []
            if with_mutations or kind != "mutation":
                study.calls.append(calls)
            study.profiled[kind] = {sample: stated[kind].get(sample) for sample in [*members, *calls.samples]}
    return study


def _is_study_file(name: str) -> bool:
    return name.casefold().removesuffix(".gz").endswith((".txt", ".seg"))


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
    # A rearrangement within one gene names it on both sides, and one side may lie in no gene.
    tables = [pa.table(shared | {"gene": side}) for side in sides]
    if len(sides) > 1:
        tables[1] = tables[1].filter(pc.not_equal(sides[1], sides[0].fill_null("")))
    return calls_from(pa.concat_tables(tables), path.name)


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
                    check_expansion(location, total)
                    if count > MAX_ARCHIVE_MEMBERS:
                        raise LimitError(f"{location.name}: an archive may hold at most {MAX_ARCHIVE_MEMBERS:,} files.")
                    # Studies carry gigabytes of expression and methylation that are never read.
                    if member.isfile() and _WANTED.search(member.name):
                        archive.extract(member, folder, filter="data")
        except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
            raise InputError(f"{location.name}: not a usable .tar.gz archive ({error}).") from None
        yield Path(folder)
