"""Attach a cohort's alterations to its roster, and settle what each sample was profiled for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from theramark.arrays import Ints
from theramark.cohort.assays import EXOME, KINDS, Assay
from theramark.cohort.cbioportal import Study
from theramark.cohort.clinical import Roster
from theramark.cohort.effects import KIND_OF_EFFECT
from theramark.cohort.maf import Calls
from theramark.cohort.panels import Panel, Profile, build_assays, panel_of, read_panel
from theramark.cohort.sources import Sources
from theramark.cohort.spec import CohortSpec, MutationsSpec
from theramark.cohort.values import map_distinct
from theramark.cohort.variants import no_variants
from theramark.errors import InputError


def attach_genomics(
    spec: CohortSpec, roster: Roster, study: Study | None, own: Calls | None, sources: Sources
) -> tuple[pa.Table, tuple[Assay, ...], Ints]:
    """The variant table with roster rows in `sample`, the assays, and each sample's index among them."""
    mutations = spec.mutations or MutationsSpec()
    profiles = [Profile() for _ in roster.sample_ids]
    if own:
        _profile_whole_roster(profiles, mutations, own)
    if study:
        _profile_study(profiles, roster, study, mutations.assay)
    every_source = [*(study.calls if study else []), *([own] if own else [])]
    tables = [_by_roster_row(calls, roster) for calls in every_source] or [no_variants()]
    variants = pa.concat_tables(tables, promote_options="default").combine_chunks()
    panels: dict[str, Panel] = dict(study.panels) if study else {}
    for name, genes in spec.panels.items():
        panels[name] = read_panel(sources.file(genes)) if isinstance(genes, str) else panel_of(genes)
    assays, index = build_assays(profiles, panels, variants, mutations.size_mb)
    for name in dict.fromkeys(assay.name for assay in assays if not assay.listed):
        roster.notes.append(
            f"The assay {name!r} has no gene list, so it is taken to hold the genes seen altered on it. "
            "List its genes under [panels] if you have them."
        )
    return variants, assays, index


def _profile_whole_roster(profiles: Sequence[Profile], mutations: MutationsSpec, calls: Calls) -> None:
    """A variant table has no row for a sample without variants, so the roster says who was sequenced."""
    if mutations.assay is None:
        raise InputError(
            f"{calls.source} does not say which genes were sequenced. Under [mutations], set assay to "
            '"exome", a panel\'s name, "observed" or "training".'
        )
    present = {KINDS[kind] for kind in np.unique(KIND_OF_EFFECT[calls.variants["effect"].to_numpy()])}
    if undeclared := present.difference(mutations.calls):
        # Inferring this from the file would let one patient's rows change another's score.
        raise InputError(
            f"{calls.source} has {' and '.join(sorted(undeclared))} rows. Declare every kind that the assay "
            f"calls: calls = {[kind for kind in KINDS if kind in present or kind in mutations.calls]}."
        )
    for profile in profiles:
        profile.panels = {kind: mutations.assay for kind in KINDS if kind in mutations.calls}


def _profile_study(profiles: Sequence[Profile], roster: Roster, study: Study, assay: str | None) -> None:
    unstated = 0
    for profile, sample in zip(profiles, roster.sample_ids, strict=True):
        for kind, panels in study.profiled.items():
            if sample in panels:
                profile.panels[kind] = panels[sample] or assay or EXOME
                unstated += kind == "mutation" and not (panels[sample] or assay)
        if gaps := study.copy_number_gaps.get(sample):
            profile.gaps["copy_number"] = gaps
    if unstated:
        roster.notes.append(
            f"{unstated} sequenced samples name no panel, so they are exomes, as on cBioPortal. "
            "If they are not, set assay under [mutations]."
        )


def _by_roster_row(calls: Calls, roster: Roster) -> pa.Table:
    for reason, count in calls.left_out.items():
        roster.notes.append(f"{calls.source}: {count} variants were left out ({reason}).")
    ours = roster.match(calls.samples, calls.source)
    row_of = {identifier: row for row, identifier in enumerate(ours)}
    if len(row_of) < len(ours):
        raise InputError(f"{calls.source} uses patient IDs, but some patients have several samples. Use sample IDs.")
    rows = map_distinct(calls.variants["sample"], lambda identifier: row_of.get(identifier, -1), np.int32)
    return calls.variants.set_column(0, "sample", pa.array(rows)).filter(rows >= 0)
