"""The settings of the encodings."""

from typing import Annotated

from pydantic import AfterValidator, Field

from theramark.cohort.genes import current_symbol
from theramark.settings import Settings

Genes = Annotated[list[str], AfterValidator(lambda genes: list(dict.fromkeys(map(current_symbol, genes))))]

_RESPONSE = "MLH1 MSH2 MSH6 PMS2 POLE POLD1 ARID1A PBRM1 SMARCA4 SMARCB1 BAP1"
_RESISTANCE = "B2M JAK1 JAK2 STK11 KEAP1 PTEN EGFR MDM2 CTNNB1"
# The genes that Vogelstein et al. (Science, 2013) class as oncogenes by their pattern of mutation.
_ONCOGENES = (
    "ABL1 AKT1 ALK AR BCL2 BRAF CARD11 CBL CRLF2 CSF1R CTNNB1 DNMT1 DNMT3A EGFR ERBB2 EZH2 FGFR2 FGFR3 FLT3 FOXL2 "
    "GATA2 GNA11 GNAQ GNAS H3-3A H3C2 HRAS IDH1 IDH2 JAK1 JAK2 JAK3 KIT KLF4 KRAS MAP2K1 MED12 MET MPL MYD88 NFE2L2 "
    "NRAS PDGFRA PIK3CA PPP2R1A PTPN11 RET SETBP1 SF3B1 SMO SPOP SRSF2 TSHR U2AF1"
)


class EncodingOptions(Settings):
    """`docs/encodings.md` says which encoding reads which setting."""

    min_frequency: float = Field(0.0, ge=0, le=1)
    genes: Genes = []
    gene_sets: dict[str, Genes] = {}
    signatures: dict[str, Genes] = {}
    expression_genes: Genes = []
    standardise: bool = False
    response_genes: Genes = _RESPONSE.split()
    resistance_genes: Genes = _RESISTANCE.split()
    oncogenes: Genes = _ONCOGENES.split()
    clonal_fraction: float = Field(0.8, gt=0, le=1)
