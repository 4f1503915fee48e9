"""One current symbol for each gene."""

import re

# Former symbols of genes on common cancer panels, by current HGNC symbol.
_FORMER = {
    "ABRAXAS1": "FAM175A", "ADGRA2": "GPR124", "AMER1": "FAM123B WTX", "CCN6": "WISP3", "CCNQ": "FAM58A",
    "CD274": "PD-L1 PDL1", "CDKN2A": "CDKN2AP16INK4A CDKN2AP14ARF", "COP1": "RFWD2", "ELOC": "TCEB1",
    "EMSY": "C11ORF30", "ERBB2": "HER2", "GID4": "C17ORF39", "H1-2": "HIST1H1C", "H1-4": "HIST1H1E",
    "H2BC5": "HIST1H2BD", "H3-3A": "H3F3A", "H3-3B": "H3F3B", "H3-4": "HIST3H3", "H3-5": "H3F3C",
    "H3C1": "HIST1H3A", "H3C2": "HIST1H3B", "H3C3": "HIST1H3C", "H3C4": "HIST1H3D", "H3C6": "HIST1H3E",
    "H3C7": "HIST1H3F", "H3C8": "HIST1H3G", "H3C10": "HIST1H3H", "H3C11": "HIST1H3I", "H3C12": "HIST1H3J",
    "H3C13": "HIST2H3D", "H3C14": "HIST2H3C", "KAT6A": "MYST3", "KMT2A": "MLL", "KMT2B": "MLL4",
    "KMT2C": "MLL3", "KMT2D": "MLL2", "KMT5A": "SETD8", "MRE11": "MRE11A", "MYCL": "MYCL1",
    "NSD2": "WHSC1", "NSD3": "WHSC1L1", "PAK5": "PAK7", "PKM": "PKM2", "PRKN": "PARK2",
    "RAD51B": "RAD51L1", "RAD51D": "RAD51L3", "SRSF2": "SFRS2", "STK11": "LKB1", "TENT5C": "FAM46C",
    "WHR1": "STK19",
}  # fmt: skip
_CURRENT = {former: current for current, formers in _FORMER.items() for former in formers.split()}
_OPEN_READING_FRAME = re.compile(r"(?<=^C[\dXY])ORF|(?<=^C\d\d)ORF")


def current_symbol(symbol: str) -> str:
    """The gene's current symbol, in HGNC's letter case."""
    upper = symbol.strip().upper()
    return _CURRENT.get(upper) or (_OPEN_READING_FRAME.sub("orf", upper) if "ORF" in upper else upper)
