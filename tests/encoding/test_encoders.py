import statistics
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom
from sklearn.ensemble import RandomForestClassifier
from tests.cohort.samples import cohort_from, matrix
from tests.support import reloaded

from theramark.arrays import derive_seed
from theramark.cohort import load_cohort
from theramark.cohort.cohort import Expression
from theramark.cohort.packed import pack_cohort, unpack_cohort
from theramark.cohort.records import Patient, cohort_of, patient_at
from theramark.encoding.clinical import ClinicalEncoder
from theramark.encoding.hotspots import find_hotspots
from theramark.encoding.matrix import FLAG_ENCODINGS, encode, fit_encoder
from theramark.encoding.options import EncodingOptions
from theramark.encoding.tmb import describe_tmb
from theramark.errors import InputError
from theramark.report.matrix_files import write_matrix
from theramark.stats.hypergeometric import minus_log10_tail

FILES = {
    "c_csv": "id,purity,age,stage\nA,0.5,40,II\nB,0.9,NA,III\nC,,60,\nD,0.2,80,II\n",
    "m_csv": """
        sample,gene,effect,protein_change,chr,pos,ref,alt,ENSP,ccf,CLIN_SIG,MUTATION_EFFECT,t_alt_count,t_depth
        A,KRAS,missense,p.G12C,12,10,C,A,ENSP1,1,pathogenic,Gain-of-function,20,50
        A,PBRM1,frameshift,p.K5Nfs*11,3,20,A,-,ENSP2,0.9,,,20,50
        A,B2M,frameshift,p.L9fs*4,15,30,-,T,ENSP3,0.3,likely_pathogenic,,20,50
        A,EGFR,missense,p.Leu858Arg,7,40,T,G,ENSP4,0.8,,Gain-of-function,20,50
        A,TTN,missense,p.A7V,2,50,G,A,ENSP5,1,,,2,50
        B,KRAS,missense,p.A59T,12,60,C,T,ENSP1,NA,benign&pathogenic,,20,24
        B,EGFR,missense,p.V7I,7,70,G,A,ENSP4,NA,,,20,50
        D,KRAS,missense,p.Q61H,12,80,T,G,ENSP1,0.5,pathogenic,,20,50
        """,
    "f_tab": "#\tdbSNP ID\tProtein ID\tSubstitution\tPrediction\tScore\n1\t\tENSP1\tG12C\tCANCER\t-1.2\n"
    "2\t\tENSP1\tA59T\tPASSENGER/OTHER\t-0.7\n3\t\tENSP4\tL858R\tCANCER\t-0.76\n4\t\tENSP4\tV7I\t\t\n",
    "s_tab": "# Chromosome\tPosition\tRef. Base\tMutant Base\tCoding Score\tNoncoding Score\tWarning\n"
    "12\t10\tC\tA\t0.95\t\toncogenic (high conf.)\n12\t60\tC\tT\t0.6\t\toncogenic\n12\t80\tT\tG\t0.5\t\t\n",
    "h_csv": "id,A1,A2,B1,B2,C1,C2\nA,A*01:01:01,A*01:01:02,B*08:01,B*57:01,C*06:02,C*07:01\nB,A*01:01,A*02:01,,,,\n",
    "n/A_tsv": "Gene Name\tMT Epitope Seq\tMedian MT Score\tMedian WT Score\n"
    "KRAS\tVVG\t40\t900\nKRAS\tVVG\t700\t800\nTTN\tAAA\t500\t600\nPBRM1\tNNN\t100\tNA\n",
    "n/B_tsv": "Gene Name\tMT Epitope Seq\tMedian MT Score\tMedian WT Score\n",
    "e_csv": "gene,A,B,C,D\nCD8A,0,1,3,7\nIFNG,15,3,1,0\nGZMB,1,1,7,31\n",
}
TOML = """
    purity = "purity"
    covariates = ["age", "stage"]
    clinical = [{ file = "c.csv" }]
    mutations = { file = "m.csv", assay = "exome" }
    drivers = { fathmm = "f.tab", cscape = "s.tab" }
    hla = { file = "h.csv", id = "id" }
    neoantigens = { file = "n/*.tsv" }
    expression = { file = "e.csv", scale = "tpm" }
    """
OPTIONS = EncodingOptions(gene_sets={"RAS": ["KRAS", "EGFR", "BRAF"]}, signatures={"T": ["CD8A", "IFNG", "GZMB"]})
NAMES = [*FLAG_ENCODINGS, "pathways", "tmb", "spectrum", "exome", "covariates", "clinical", "signatures", "expression"]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return cohort_from(tmp_path_factory.mktemp("exomes"), TOML, **FILES)


def column(cohort, encoding, name):
    return [row[name] for row in matrix(cohort, encoding, options=OPTIONS).values()]


@pytest.mark.parametrize("name", NAMES)
def test_a_frozen_encoder_gives_a_lone_request_its_row_in_the_batch(cohort, name):
    fitted = fit_encoder(cohort, [name], OPTIONS)
    frozen = reloaded(fitted)
    batch = fitted.transform(cohort)
    assert batch.values.shape == batch.known.shape == (4, len(frozen.names))
    assert np.array_equal(frozen.transform(unpack_cohort(pack_cohort(cohort))).values, batch.values, equal_nan=True)
    for row in range(len(cohort)):
        alone = frozen.transform(cohort_of([patient_at(cohort, row)]))
        assert np.array_equal(alone.values[0], batch.values[row], equal_nan=True)
        assert alone.flags.get(0) == batch.flags.get(row)
    last = np.array([len(frozen.names) - 1, 0][: len(frozen.names)])
    assert np.array_equal(frozen.select(last).transform(cohort).values, batch.values[:, last], equal_nan=True)


@pytest.mark.parametrize(
    ("encoding", "name", "expected"),
    [
        ("fathmm", "KRAS_fathmm", [1, 0, 0, None]),
        ("fathmm", "EGFR_fathmm", [1, 0, 0, 0]),
        ("cscape", "KRAS_cscape", [1, 1, 0, 0]),
        ("cscape_high", "KRAS_cscape_high", [1, 0, 0, 0]),
        ("exome", "TMB", [4, 1, 0, 1]),
        ("exome", "clonal_mutations", [3, None, 0, 0]),
        ("exome", "clonal_frameshifts", [1, None, 0, 0]),
        ("exome", "frameshift_residues", [13, 0, 0, 0]),
        ("exome", "clonal_frameshift_residues", [10, None, 0, 0]),
        ("exome", "oncogene_pathogenic", [1, 0, 0, 1]),
        ("exome", "clonal_oncogene_pathogenic", [1, None, 0, 0]),
        ("exome", "literature_pathogenic", [1, 0, 0, 0]),
        ("exome", "response_mutations", [1, None, 0, 0]),
        ("exome", "resistance_mutations", [1, None, 0, 0]),
        ("exome", "neoantigens_500nM", [2, 0, None, None]),
        ("exome", "agretopic_neoantigens_2000nM", [1, 0, None, None]),
        ("exome", "oncogene_neoantigens_2000nM", [1, 0, None, None]),
        ("exome", "HLA_A_homozygous", [1, 0, None, None]),
        ("exome", "HLA_homozygous", [1, None, None, None]),
        ("exome", "tumour_purity", [0.5, 0.9, None, 0.2]),
        ("spectrum", "C>T", [1 / 3, 1, None, 0]),
        ("spectrum", "transversion_transition_ratio", [2, 0, None, None]),
        ("expression", "CD8A", [0, 1, 2, 3]),
    ],
)
def test_values_worked_by_hand(cohort, encoding, name, expected):
    assert column(cohort, encoding, name) == expected


def test_a_feature_without_its_input_is_named_and_never_zero():
    patients = [Patient("A", "exome", [{"gene": "B2M", "effect": "frameshift"}]), Patient("B", "exome")]
    encoder = fit_encoder(cohort_of(patients), ["exome"])
    assert encoder.names == ["TMB", "frameshifts", "inframe_indels", "oncogene_mutations"]
    assert "cancer cell fractions" in encoder.left_out["resistance_mutations"]
    assert "lack the fields for these filters: allele fraction" in describe_tmb(cohort_of(patients))
    on_a_panel = cohort_of([Patient("C", "small", genes=["B2M"])])
    assert not encoder.transform(on_a_panel).known.any()


def test_frequency_filters_use_the_profiled_count():
    def patient(name, genes, *mutated):
        return Patient(name, "panel", [{"gene": gene, "effect": "missense"} for gene in mutated], genes.split())

    cohort = cohort_of([patient("A", "TP53 APC", "TP53", "APC"), patient("B", "TP53 APC"), patient("C", "TP53")])
    assert fit_encoder(cohort, ["binary"], EncodingOptions(min_frequency=0.5)).names == ["APC"]
    assert fit_encoder(cohort, ["mutated"], EncodingOptions(genes=["tp53"])).names == ["TP53_mutated"]


def test_a_kind_that_training_never_called_stays_out_of_a_feature(cohort):
    amplified = Patient("A", "exome", [{"gene": "KRAS", "effect": "amplification"}], calls=["mutation", "copy_number"])
    assert not fit_encoder(cohort, ["binary"]).transform(cohort_of([amplified])).values.any()


def test_hotspots_agree_with_the_rule_in_pandas(data):
    cohort = load_cohort(data / "cohorts/samstein_2019.toml")
    table = cohort.variants.to_pandas().astype({"gene": str})
    table = table[table.effect.between(3, 10) | ((table.effect == 12) & (table.gene == "TERT"))]
    expected = {}
    for gene, rows in table.groupby("gene"):
        carriers = rows[rows.residue > 0].groupby("residue")["sample"].nunique()
        hot = carriers[(carriers >= 3) & (carriers * len(carriers) >= 2 * rows["sample"].nunique())]
        expected |= {gene: list(hot.index)} if len(hot) else {}
    assert find_hotspots(cohort) == expected
    assert 600 in expected["BRAF"]


def test_the_hypergeometric_tail_agrees_with_scipy():
    random = np.random.default_rng(0)
    universe = random.choice([5, 40, 341, 20_000], 150)
    marked, drawn = (random.integers(0, np.minimum(universe, 600) + 1) for _ in range(2))
    hits = random.integers(0, np.minimum(marked, drawn) + 1)
    expected = -hypergeom.logsf(hits - 1, universe, marked, drawn) / np.log(10)
    assert minus_log10_tail(hits, marked, drawn, universe) == pytest.approx(expected, rel=1e-8, abs=1e-9)


def test_a_pathways_universe_is_the_patients_own_assay(cohort):
    encoder = fit_encoder(cohort, ["pathways"], OPTIONS)
    variants = [{"gene": gene, "effect": "missense"} for gene in ("KRAS", "KRAS", "TP53", "BRAF")]
    panels = (["KRAS", "EGFR", "TP53", "APC", "ATM"], ["TP53"])
    patients = [Patient("A", "exome", variants), *(Patient("B", "panel", variants, genes) for genes in panels)]
    expected = -np.log10([hypergeom.sf(1, 20_000, 3, 3), hypergeom.sf(0, 5, 2, 2), np.nan])
    assert encoder.transform(cohort_of(patients)).values[:, 0] == pytest.approx(expected, nan_ok=True)


def test_signatures_use_the_training_z_scores(cohort):
    encoder = fit_encoder(cohort, ["signatures"], OPTIONS)
    training = np.log2(pd.DataFrame({"CD8A": [0, 1, 3, 7], "IFNG": [15, 3, 1, 0], "GZMB": [1, 1, 7, 31]}) + 1)
    z = (pd.Series({"CD8A": 4, "IFNG": 1, "GZMB": 2}) - training.mean()) / training.std(ddof=0)
    new = Patient("N", expression={"GZMB": 3, "CD8A": 15, "IFNG": 1}, expression_scale="tpm")
    assert encoder.transform(cohort_of([new])).values[0] == pytest.approx([z.mean(), statistics.median(z)])
    assert encoder.transform(cohort_of([replace(new, expression_scale="log2")])).refusals == {
        0: "the model needs expression as tpm, not log2"
    }


def test_missing_genes_are_filled_up_to_a_limit(cohort):
    genes = [f"G{number}" for number in range(10)]
    encoder = fit_encoder(
        replace(cohort, expression=Expression(genes, np.arange(40.0).reshape(4, 10), "log2")), ["expression"]
    )
    features = encoder.transform(
        cohort_of([Patient("P", expression=dict.fromkeys(genes[n:], 1), expression_scale="log2") for n in (2, 3)])
    )
    assert list(features.values[0, :3]) == [15, 16, 1]
    assert list(features.refusals) == [1]


def test_imputation_agrees_with_scikit_learns_classifier_and_recovers_the_category():
    random = np.random.default_rng(0)
    age, noise = random.uniform(30, 90, (2, 200))
    group = np.where(age > 70, "old", np.where(age > 50, "middle", "young")).astype(object)
    blank = cohort_of([Patient(str(row)) for row in range(200)])
    hidden = np.arange(200) < 40
    cohort = replace(blank, covariates={"age": age, "noise": noise, "group": np.where(hidden, None, group)})
    encoder = ClinicalEncoder.fit(cohort)
    values = encoder.transform(cohort).values
    assert values[:, 0] == pytest.approx((age - age.min()) / np.ptp(age))
    imputed = np.array(["middle", "old", "young"])[values[hidden, 2:].argmax(axis=1)]
    forest = RandomForestClassifier(
        25, max_depth=8, min_samples_leaf=3, max_features=0.5, random_state=derive_seed(0, "impute", 2)
    )
    assert (imputed == forest.fit(values[~hidden, :2], group[~hidden]).predict(values[hidden, :2])).mean() >= 0.95
    assert (imputed == group[hidden]).mean() >= 0.9


def test_a_stray_word_does_not_turn_numbers_into_categories(tmp_path):
    table = "id,pdl1\n" + "".join(f"P{row},{row or '<1'}\n" for row in range(12))
    cohort = cohort_from(tmp_path, 'covariates = ["pdl1"]\n[[clinical]]\nfile = "c.csv"', c_csv=table)
    with pytest.raises(InputError, match="mostly numbers, but also holds '<1'"):
        encode(cohort, ["covariates"])


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_the_quick_writer_of_flags_matches_the_general_one(tmp_path, suffix):
    blocks = [(np.array(["=1+1", 'a"b,c'], dtype=object), np.array([[1, np.nan], [0, 1]]))] * 2
    for only_flags in (True, False):
        write_matrix(tmp_path / f"{only_flags}{suffix}", ["TP53", "KRAS"], blocks, only_flags)
    assert (tmp_path / f"True{suffix}").read_text() == (tmp_path / f"False{suffix}").read_text()
    assert '"\'=1+1"' in (tmp_path / f"True{suffix}").read_text()
