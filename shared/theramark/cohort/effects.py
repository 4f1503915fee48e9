"""What a variant does, from any of the vocabularies in use, and which residue it changes."""

import re
from enum import IntEnum
from functools import lru_cache

import numpy as np

from theramark.cohort.assays import KINDS


class Effect(IntEnum):
    """Stored as these numbers. Of several terms for one variant, the lowest number wins."""

    AMPLIFICATION = 0
    DELETION = 1
    REARRANGEMENT = 2
    SPLICE = 3
    NONSENSE = 4
    FRAMESHIFT = 5
    STOP_LOST = 6
    START_LOST = 7
    INFRAME = 8
    MISSENSE = 9
    SPLICE_REGION = 10
    SYNONYMOUS = 11
    UPSTREAM = 12
    NON_CODING = 13


# MAF classes, Sequence Ontology terms, and the words of laboratory reports.
_TERMS = {
    Effect.AMPLIFICATION: "amp gene_amplification transcript_amplification copy_number_amplification",
    Effect.DELETION: "homdel deep_deletion homozygous_deletion loss copy_number_loss transcript_ablation",
    Effect.REARRANGEMENT: "fusion gene_fusion bidirectional_gene_fusion structural_variant sv translocation",
    Effect.SPLICE: "splice_site splicing splice_site_snp splice_site_del splice_site_ins "
    "splice_acceptor_variant splice_donor_variant exon_loss_variant splice_site_acceptor splice_site_donor "
    "exon_deleted splice_site_variant",
    Effect.NONSENSE: "nonsense_mutation stop_gained stopgain stop_codon_mutation",
    Effect.FRAMESHIFT: "frame_shift frame_shift_del frame_shift_ins frameshift_variant frameshift_deletion "
    "frameshift_insertion frameshift_substitution",
    Effect.STOP_LOST: "nonstop nonstop_mutation stoploss stop_codon_del stop_codon_ins",
    Effect.START_LOST: "translation_start_site startloss initiator_codon_variant start_codon_snp "
    "non_synonymous_start initiating_methionine start_codon_del start_codon_ins start_codon_dnp start_codon_onp",
    Effect.INFRAME: "in_frame in_frame_del in_frame_ins inframe_deletion inframe_insertion nonframeshift "
    "nonframeshift_deletion nonframeshift_insertion nonframeshift_substitution protein_altering_variant "
    "disruptive_inframe_deletion disruptive_inframe_insertion conservative_inframe_deletion "
    "conservative_inframe_insertion inframe_variant inframe_indel codon_change codon_insertion codon_deletion "
    "codon_change_plus_codon_insertion codon_change_plus_codon_deletion",
    Effect.MISSENSE: "missense_mutation missense_variant nonsynonymous_snv rare_amino_acid_variant "
    "non_synonymous_coding",
    Effect.SPLICE_REGION: "splice_region_variant splice_donor_5th_base_variant splice_donor_region_variant "
    "splice_site_region",
    Effect.SYNONYMOUS: "silent synonymous_variant synonymous_snv stop_retained_variant start_retained_variant "
    "synonymous_coding synonymous_start synonymous_stop incomplete_terminal_codon_variant",
    Effect.UPSTREAM: "5'flank promoter upstream_gene_variant",
    Effect.NON_CODING: "3'flank 3'utr 5'utr intron igr rna lincrna targeted_region intron_variant "
    "3_prime_utr_variant 5_prime_utr_variant downstream_gene_variant intergenic_variant intergenic_region "
    "non_coding_transcript_exon_variant non_coding_transcript_variant nmd_transcript_variant "
    "coding_sequence_variant mature_mirna_variant regulatory_region_variant tf_binding_site_variant "
    "splice_polypyrimidine_tract_variant de_novo_start_inframe de_novo_start_outofframe "
    "5_prime_utr_premature_start_codon_gain_variant intragenic_variant intragenic intergenic downstream exon "
    "utr_5_prime utr_3_prime start_gained non_coding_exon_variant nc_transcript_variant intronic utr3 utr5 "
    "ncrna_exonic ncrna_intronic noncoding",
}
_EFFECT_OF = {term: effect for effect, terms in _TERMS.items() for term in [effect.name.lower(), *terms.split()]}

# Indexed by effect: its position in `KINDS`.
KIND_OF_EFFECT = np.zeros(len(Effect), dtype=np.int8)
KIND_OF_EFFECT[[Effect.AMPLIFICATION, Effect.DELETION]] = KINDS.index("copy_number")
KIND_OF_EFFECT[Effect.REARRANGEMENT] = KINDS.index("rearrangement")

_RESIDUE = re.compile(r"(?:.*:)?(?:p\.)?\(?[A-Za-z*]{0,30}(\d{1,5})(?!\d)")
_CODING_POSITION = re.compile(r"(?:.*:)?c\.(\d{1,6})(?!\d)")
_SUBSTITUTION = re.compile(r"(?:.*:)?(?:p\.)?\(?([A-Za-z]{1,3}|\*)(\d+)([A-Za-z]{1,3}|[*=?])\)?")
_FRAMESHIFT_STOP = re.compile(r"fs(?:\*|Ter|X)(\d{1,5})")
_STOPS = {"*", "x", "ter"}
_AMINO_ACIDS = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val Sec Ter"
_ONE_LETTER = dict(zip(_AMINO_ACIDS.split(), "ARNDCQEGHILKMFPSTWYVU*", strict=True))
_THREE_LETTERS = re.compile("|".join(_ONE_LETTER))


@lru_cache(maxsize=1024)
def effect_of_term(text: str) -> Effect | None:
    terms = ("_".join(term.replace("-", " ").split()) for term in re.split(r"[,&;|]", text.casefold()))
    return min((_EFFECT_OF[term] for term in terms if term in _EFFECT_OF), default=None)


def effect_of_protein_change(change: str) -> Effect | None:
    folded = change.rpartition(":")[2].casefold()
    if folded in ("p.=", "p.(=)"):
        return Effect.SYNONYMOUS
    for mark, effect in (("splice", Effect.SPLICE), ("fs", Effect.FRAMESHIFT), ("ext", Effect.STOP_LOST)):
        if mark in folded:
            return effect
    if any(mark in folded for mark in ("del", "ins", "dup")):
        return Effect.NONSENSE if folded.rstrip(")").endswith(("*", "ter")) else Effect.INFRAME
    if not (match := _SUBSTITUTION.fullmatch(folded)):
        return None
    before, position, after = match.groups()
    if after in ("=", before):
        return Effect.SYNONYMOUS
    if before in _STOPS:
        return Effect.STOP_LOST
    if position == "1":
        return Effect.START_LOST
    if after == "?":
        return None
    return Effect.NONSENSE if after in _STOPS else Effect.MISSENSE


def residue_of_protein_change(change: str | None) -> int:
    """The first residue changed, or 0 if the text names none."""
    match = _RESIDUE.match(change or "")
    return int(match[1]) if match else 0


def frameshift_length(change: str | None) -> int:
    """The residues in the new frame, before its stop: 11 for `p.W288Cfs*12`. 0 if the text does not say."""
    match = _FRAMESHIFT_STOP.search(change or "")
    return max(int(match[1]) - 1, 0) if match else 0


def short_protein_change(change: str) -> str:
    """`V600E` for `ENSP00000288602.6:p.(Val600Glu)`."""
    bare = change.rpartition(":")[2].removeprefix("p.").strip("()")
    return _THREE_LETTERS.sub(lambda match: _ONE_LETTER[match[0]], bare)


def residue_of_cdna_change(change: str | None) -> int:
    match = _CODING_POSITION.match(change or "")
    return (int(match[1]) + 2) // 3 if match else 0
