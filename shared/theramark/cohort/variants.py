"""The one variant table. Every reader and every request passes through `normalise_variants`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from theramark.arrays import Bools
from theramark.cohort.effects import (
    Effect,
    effect_of_protein_change,
    effect_of_term,
    residue_of_cdna_change,
    residue_of_protein_change,
)
from theramark.cohort.genes import current_symbol
from theramark.cohort.values import distinct, map_distinct, numbers
from theramark.errors import InputError

# Each input column, and the headers under which files hold it, most trusted first.
HEADERS: dict[str, tuple[str, ...]] = {
    "sample": ("Tumor_Sample_Barcode", "sample_id", "sample"),
    "gene": ("Hugo_Symbol", "gene", "gene_symbol", "symbol"),
    "effect": ("Variant_Classification", "effect", "Consequence"),
    "protein_change": ("HGVSp_Short", "protein_change", "HGVSp", "Amino_Acid_Change", "AAChange"),
    "cdna_change": ("HGVSc", "cdna_change"),
    "chromosome": ("Chromosome", "chrom", "chr"),
    "position": ("Start_Position", "position", "pos"),
    "reference": ("Reference_Allele", "reference", "ref"),
    "alternate": ("Tumor_Seq_Allele2", "alternate", "alt"),
    "allele_fraction": ("allele_fraction", "t_vaf", "vaf", "tumor_f"),
    "depth": ("t_depth", "depth"),
    "reference_reads": ("t_ref_count", "reference_reads"),
    "alternate_reads": ("t_alt_count", "alternate_reads"),
    "cancer_cell_fraction": ("cancer_cell_fraction", "ccf"),
    "origin": ("Mutation_Status", "origin"),
    "filter": ("FILTER",),
}
_TEXT_DETAILS = ("protein_change", "chromosome", "reference", "alternate")
_NUMERIC_DETAILS = (
    "position", "allele_fraction", "depth", "reference_reads", "alternate_reads", "cancer_cell_fraction",
)  # fmt: skip
_UNKNOWN_EFFECT = -1

Columns = Mapping[str, pa.Array | pa.ChunkedArray]


def normalise_variants(columns: Columns, where: str) -> pa.Table:
    """Build the variant table from columns named as in `HEADERS`; `sample` is passed through.

    It always has `sample`, `gene` (the current symbol), `effect` (an `Effect`) and `residue` (0 if
    unknown). A detail, such as `depth`, is there only if the input had it, and null or NaN where unknown.
    """
    count = len(columns["gene"])
    effect = np.full(count, _UNKNOWN_EFFECT, dtype=np.int8)
    residue = np.zeros(count, dtype=np.int32)
    if "effect" in columns:
        effect = map_distinct(columns["effect"], _or_unknown(effect_of_term), np.int8)
    if "protein_change" in columns:
        residue = map_distinct(columns["protein_change"], residue_of_protein_change, np.int32)
        if (unknown := np.flatnonzero(effect == _UNKNOWN_EFFECT)).size:
            changes = columns["protein_change"].take(unknown)
            effect[unknown] = map_distinct(changes, _or_unknown(effect_of_protein_change), np.int8)
    if "cdna_change" in columns and (unplaced := np.flatnonzero(residue == 0)).size:
        residue[unplaced] = map_distinct(columns["cdna_change"].take(unplaced), residue_of_cdna_change, np.int32)
    if (effect == _UNKNOWN_EFFECT).any():
        row = int(np.argmax(effect == _UNKNOWN_EFFECT))
        given = columns["effect"][row].as_py() if "effect" in columns else None
        cause = f"the effect {given!r} is not known" if given else "it has no effect or protein change"
        raise InputError(
            f"{where}, variant {row + 1}: {cause}. Give a MAF class such as Missense_Mutation, a Sequence "
            "Ontology term, or amplification, deletion or rearrangement."
        )
    table = {"sample": columns["sample"], "gene": _symbols(columns["gene"]), "effect": effect, "residue": residue}
    table |= {name: columns[name] for name in _TEXT_DETAILS if name in columns}
    table |= {name: numbers(columns[name], f"{where}, {name}") for name in _NUMERIC_DETAILS if name in columns}
    return pa.table(table)


def no_variants() -> pa.Table:
    return normalise_variants({"sample": pa.array([], pa.int32()), "gene": pa.array([], pa.string())}, "")


def alters_gene(variants: pa.Table) -> Bools:
    """Which variants count as an alteration: not synonymous or non-coding ones, bar TERT's promoter."""
    effect = variants["effect"].to_numpy()
    counts: Bools = effect < Effect.SYNONYMOUS
    if (upstream := effect == Effect.UPSTREAM).any():
        counts |= upstream & map_distinct(variants["gene"], lambda gene: gene == "TERT", bool)
    return counts


def _or_unknown(parse: Callable[[str], Effect | None]) -> Callable[[Any], int]:
    def parse_cell(text: str | None) -> int:
        effect = parse(text) if text else None
        return _UNKNOWN_EFFECT if effect is None else effect

    return parse_cell


def _symbols(column: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    written, rows = distinct(column)
    codes: dict[str, int] = {}
    recoded = np.array([codes.setdefault(current_symbol(text), len(codes)) for text in written[:-1]], np.int32)
    return pa.DictionaryArray.from_arrays(recoded[rows], pa.array(list(codes), pa.string()))
