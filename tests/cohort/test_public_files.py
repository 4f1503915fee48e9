"""Public cohorts against their published counts, and public files against counts made with pandas or by hand."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest
from tests.cohort.samples import cohort_from, rows

from theramark.cohort import load_cohort
from theramark.cohort.documents import parse_document
from theramark.cohort.effects import effect_of_term
from theramark.cohort.formats.hla import read_hla
from theramark.cohort.gene_sets import read_gene_sets
from theramark.cohort.panels import read_panel
from theramark.encoding.matrix import encode
from theramark.errors import InputError
from theramark.inspection.overview import overview

KNOWN = {
    "rizvi_2018": {"patients": 240, "responders": 69, "non_responders": 158},
    "rizvi_2018_luad": {"evaluable": 179},
    "samstein_2019": {"patients": 1661, "events": 832, "with_variants": 1610},
    "liu_2019": {"patients": 144, "responders": 55, "rows": 134_039},
    "catalanotti_2017": {"patients": 66, "events": 50},
    "oak": {"patients": 642, "events": 464},
    "chowell_train": {"patients": 964},
    "chowell_test": {"patients": 515},
    "javelin101": {"with_arm": 885, "events": 422},
    "breast_taxane": {"patients": 614, "treated": 507, "control": 107, "genes": 1689},
    "imvigor210": {"patients": 195, "events": 128, "responders": 42, "evaluable": 168},
}


def counts(cohort):
    summary = overview(cohort)
    found = summary | summary.get("response", {}) | summary.get("event", {}) | summary.get("arm", {})
    return found | {
        "evaluable": found.get("responders", 0) + found.get("non_responders", 0),
        "with_arm": found.get("treated", 0) + found.get("control", 0),
        "rows": summary["variants"] + sum(summary["variants_left_out"].values()),
        "genes": cohort.expression and len(cohort.expression.genes),
    }


def parsed(path):
    return parse_document(path.read_bytes(), path.name)


@pytest.mark.parametrize("name", KNOWN)
def test_cohorts_have_their_published_counts(data, name):
    found = counts(load_cohort(data / f"cohorts/{name}.toml"))
    assert {key: found[key] for key in KNOWN[name]} == KNOWN[name]


def test_a_study_takes_its_mutations_from_another_file(data, tmp_path):
    study = data / "cohorts/luad_mskcc_2015"
    cohort = cohort_from(tmp_path, f'cbioportal = "{study}"\n[mutations]\nfile = "{study}/SNV.txt.gz"\nassay = "exome"')
    table = pd.read_csv(study / "SNV.txt.gz", sep="\t", comment="#", usecols=["Tumor_Sample_Barcode"])
    assert counts(cohort)["rows"] == len(table)
    assert counts(cohort)["with_variants"] == table.Tumor_Sample_Barcode.nunique() == 34


def test_tcga_exomes(data, tmp_path):
    toml = f'[mutations]\nfile = "{data}/cohorts/tcga_luad/mutations.csv.gz"\nassay = "exome"'
    found = counts(cohort_from(tmp_path, toml))
    assert (found["rows"], found["patients"]) == (142_536, 533)


def test_the_copy_number_burden_is_the_studys_own_fraction_altered(data):
    cohort = load_cohort(data / "cohorts/rizvi_2018.toml")
    assert np.corrcoef(cohort.columns["copy_number_burden"], cohort.covariates["FGA"])[0, 1] > 0.9


def test_former_symbols_merge_and_off_panel_genes_are_empty(data):
    folder = data / "cohorts/nsclc_pd1_msk_2018"
    maf = pd.read_csv(
        folder / "data_mutations.txt", sep="\t", comment="#", usecols=["Hugo_Symbol", "Tumor_Sample_Barcode"]
    )
    features = encode(load_cohort(data / "cohorts/rizvi_2018.toml"), ["mutated"])
    carriers = set(maf[maf.Hugo_Symbol.isin(["MLL2", "KMT2D"])].Tumor_Sample_Barcode)
    assert set(features.index[features.KMT2D_mutated == 1]) == carriers
    assert features.ANKRD11_mutated.isna().sum() == 56
    assert not any(name.startswith(("MLL", "CDKN2AP")) for name in features)


@pytest.mark.parametrize("pattern", ["242b*", "tcga_laml*", "*b38*", "*isoforms*"])
def test_mafs_agree_with_pandas(data, pattern):
    (path,) = (data / "formats/maf").glob(pattern)
    skipped = len(
        re.findall(r"(?m)^#", (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode())
    )
    table = pd.read_csv(path, sep="\t", skiprows=skipped, dtype=str)
    table = table[table.Hugo_Symbol != "Unknown"]
    table = table[table.FILTER.isin(["PASS", "."])] if "FILTER" in table else table
    table = table.drop_duplicates(["Tumor_Sample_Barcode", "Chromosome", "Start_Position", "Tumor_Seq_Allele2"])
    patients = parsed(path).patients
    assert [len(each.variants) for each in patients] == list(table.groupby("Tumor_Sample_Barcode", sort=False).size())
    assert sorted(variant["position"] for each in patients for variant in each.variants) == sorted(
        map(int, table.Start_Position)
    )
    if "Consequence" in table:
        # What a VCF would say of a variant must mean what its MAF class means.
        assert list(map(effect_of_term, table.Consequence)) == list(map(effect_of_term, table.Variant_Classification))


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("vcf_vep/HCC1395.annotated.expression.vcf.gz", "HCC1395_TUMOR_DNA"),
        ("vcf_vep/test_pindel.vep.vcf", "test_pindel"),
        ("vcf_snpeff/mutect2_syn3.snpeff.vcf", "syn3_tumor"),
    ],
)
def test_vcfs_agree_with_their_text(data, name, sample):
    path = data / "formats" / name
    text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
    passing = [cells for line in text.splitlines() if line[0] != "#" and (cells := line.split("\t"))[6] == "PASS"]
    (patient,) = parsed(path).patients
    assert (patient.sample_id, len(patient.variants)) == (sample, len(passing))
    for cells, variant in zip(passing, patient.variants, strict=True):
        reads = dict(zip(cells[8].split(":"), cells[10].split(":"), strict=False))["AD"].split(",")[-1]
        assert variant.get("alternate_reads") == (None if reads == "." else int(reads))
        if variant["effect"] == "missense":
            assert "missense_variant" in cells[7]
            assert variant["protein_change"].replace("=", "%3D") in cells[7]


@pytest.mark.parametrize(("name", "kept"), [("cancer.ann", 1), ("cancer.eff", 1), ("cancer_pedigree.ann", 3)])
def test_snpeffs_cancer_examples_keep_only_the_allele_that_the_germline_lacks(data, name, kept):
    (patient,) = parsed(data / f"formats/vcf_snpeff/{name}.vcf").patients
    assert len(patient.variants) == kept
    assert rows(patient.variants, "gene", "effect", "alternate")[0] == ("OR4F5", "start_lost", "G")


@pytest.mark.parametrize(("caller", "first"), [("mutect", (42, 3)), ("strelka", (57, 57)), ("varscan", None)])
def test_callers_files_are_refused_until_annotated(data, caller, first):
    path = data / f"formats/vcf_callers/test_{caller}.vcf"
    with pytest.raises(InputError, match=r"VEP.*SnpEff"):
        parsed(path)
    header = [line for line in path.read_text().splitlines() if line.startswith("#")]
    records = [line.split("\t") for line in path.read_text().splitlines() if not line.startswith("#")]
    for cells in records:
        cells[7] = (
            f"{cells[7]};".removeprefix(".;")
            + "ANN="
            + ",".join(f"{alt}|missense_variant||TP53" for alt in cells[4].split(","))
        )
    lines = [
        *header[:-1],
        '##INFO=<ID=ANN,Number=.,Type=String,Description="SnpEff">',
        header[-1],
        *map("\t".join, records),
    ]
    (patient,) = parse_document("\n".join(lines).encode(), "P1.vcf").patients
    if caller == "varscan":
        somatic = [cells[10].split(":") for cells in records if "SS=2" in cells[7]]
        assert rows(patient.variants, "depth", "alternate_reads") == [(int(each[2]), int(each[4])) for each in somatic]
    else:
        # Two of MuTect's five passing records have no read in the tumour, whose genotype there is 0.
        passing = [cells for cells in records if cells[6] == "PASS" and not cells[10].startswith("0:")]
        assert len(patient.variants) == len(passing)
        assert rows(patient.variants, "depth", "alternate_reads")[0] == first
        assert {int(cells[1]) for cells in passing if len(cells[3]) == len(cells[4])} <= {
            each["position"] for each in patient.variants
        }


def test_foundation_xml_agrees_with_its_text(data):
    path = data / "formats/foundation_xml/sample.xml"
    text, (patient,) = path.read_text(), parsed(path).patients
    effects = [variant["effect"] for variant in patient.variants]
    assert effects.count("amplification") == text.count('type="amplification"')
    assert effects.count("deletion") == text.count('type="loss"')
    # The report lists WDR90 M1T twice.
    assert sum("cdna_change" in variant for variant in patient.variants) == text.count("<short-variant ") - 1
    assert (patient.tmb, patient.assay) == (0.73, "HemeComplete")
    assert ("BRAF", "V600E", "A", "T") in rows(patient.variants, "gene", "protein_change", "reference", "alternate")


@pytest.mark.parametrize(
    ("name", "genes", "tmb"),
    [
        ("oncology-diagnostic", "BRAF", 25),
        ("oncologyexamples-r4", "", 25),
        ("oncology-report-example", "PIK3CA NRAS FBXW7 KMT2D PIK3CA IRS2 CDKN2A RECQL4 RYR1 SACS SLIT2 SMARCA4", None),
    ],
)
def test_hl7s_bundles(data, name, genes, tmb):
    (patient,) = parsed(data / f"formats/fhir/Bundle-{name}.json").patients
    assert ([variant["gene"] for variant in patient.variants], patient.tmb) == (genes.split(), tmb)
    assert "deletion" not in [variant["effect"] for variant in patient.variants]


def test_hla_callers(data):
    assert (
        read_hla(data / "formats/hla/polysolver.winners.hla.txt") == "A*24:02 A*24:02 B*39:01 B*39:01 C*06:02 C*07:01"
    )
    assert (
        read_hla(data / "formats/hla/optitype_example_pe_result.tsv")
        == "A*01:01 A*01:01 B*08:01 B*57:01 C*06:02 C*07:01"
    )


@pytest.mark.parametrize(
    ("report", "peptide", "affinity"),
    [
        ("MHC_I.filtered", "MT Epitope Seq", "Median MT IC50 Score"),
        ("MHC_II.filtered", "MT Epitope Seq", "Median MT IC50 Score"),
        ("MHC_I.all_epitopes.aggregated", "Best Peptide", "IC50 MT"),
    ],
)
def test_pvacseq_agrees_with_pandas(data, tmp_path, report, peptide, affinity):
    path = data / f"formats/pvacseq/HCC1395_TUMOR_DNA.{report}.tsv"
    toml = f'[[clinical]]\nfile = "c.csv"\n[neoantigens]\nfile = "{path}"'
    features = encode(cohort_from(tmp_path, toml, c_csv="id,age\nHCC1395_TUMOR_DNA,1\nother,2\n"), ["exome"])
    best = pd.read_csv(path, sep="\t").groupby(peptide)[affinity].min()
    assert [features[f"neoantigens_{nm}nM"].iloc[0] for nm in (50, 500)] == [(best < 50).sum(), (best < 500).sum()]
    assert features.loc["other"].isna().all()


def test_reference_files(data, tmp_path):
    assert [len(read_panel(data / f"reference/panels/msk{size}.txt").genes) for size in (341, 410)] == [341, 410]
    assert len(read_gene_sets(data / "reference/gene_sets/h.all.v7.0.symbols.gmt")) == 50
    assert read_gene_sets(data / "reference/immune/Teff_McDermott.csv")["Teff_McDermott"][:2] == ["CD274", "CD8A"]
    path = data / "reference/immune/EXPR.txt"
    cohort = cohort_from(tmp_path, f'[expression]\nfile = "{path}"\nscale = "log2"')
    table = pd.read_csv(path, sep="\t", index_col=0)
    assert list(cohort.sample_ids) == list(table.columns)
    assert cohort.expression.values[:, cohort.expression.genes.index("B2M")] == pytest.approx(
        table.loc["B2M"].to_numpy()
    )
