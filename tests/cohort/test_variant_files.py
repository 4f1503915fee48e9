import gzip
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from tests.cohort import samples
from tests.cohort.samples import DOCUMENTS, bundle, cohort_from, component, matrix, observation, rows, vcf
from tests.support import write

from theramark.cohort.documents import parse_document
from theramark.cohort.inputs import load_inputs
from theramark.cohort.records import Patient, cohort_of
from theramark.errors import InputError

KRAS = "CSQ=T|missense_variant|KRAS|protein_coding||p.Gly12Cys|YES"
RECORD = f"12 100 . G T . PASS {KRAS} GT:AD 0/0:9,0 0/1:6,4"


def variants_in(text, *names, **options):
    (patient,) = parse_document(text.encode(), **options).patients
    return rows(patient.variants, *names)


@pytest.mark.parametrize("suffix", DOCUMENTS)
def test_each_format_gives_the_same_table_and_features(tmp_path, suffix):
    cohort = load_inputs([write(tmp_path, **{f"tumour_{suffix}": DOCUMENTS[suffix]})], "exome")
    assert rows(cohort.variants, "gene", "effect", "residue", "chromosome", "position", "reference", "alternate") == [
        ("KRAS", "missense", 12, "12", 25398285, "C", "A"),
        ("TP53", "nonsense", 213, "17", 7578212, "G", "A"),
        ("STK11", "splice", 97, "19", 1207203, "G", "T"),
        ("KEAP1", "missense", 470, "19", 10600447, "G", "A"),
        ("EGFR", "synonymous", 787, "7", 55249063, "G", "A"),
    ]
    assert matrix(cohort, "binary", "tmb") == {"T1": {"KEAP1": 1, "KRAS": 1, "STK11": 1, "TP53": 1, "TMB": 2}}
    assert list(matrix(cohort, "spectrum")["T1"].values()) == pytest.approx([0.4, 0, 0.6, 0, 0, 0, 2 / 3])


def test_one_model_scores_the_tumour_identically_from_files_and_documents(searched, tmp_path):
    predictions, calls = [], ["mutation", "copy_number"]
    for suffix, text in DOCUMENTS.items():
        path = write(tmp_path, **{f"tumour_{suffix}": text})
        (patient,) = parse_document(gzip.compress(path.read_bytes())).patients
        declared = replace(patient, assay="training", calls=calls)
        predictions += [
            searched.model.predict(each) for each in (load_inputs([path], "training", calls), cohort_of([declared]))
        ]
    wild_type = searched.model.predict(cohort_of([Patient("W", "training", calls=calls)]))
    assert {each.status[0] for each in predictions} == {"ok"}
    assert len({each.score[0] for each in predictions}) == 1
    assert predictions[0].score[0] != wild_type.score[0]


def test_filtered_and_germline_records_are_counted():
    records = [
        RECORD,
        RECORD.replace("PASS", "weak"),
        RECORD.replace("0/0:9,0", "0/1:5,4"),
        RECORD.replace("CSQ", "SS=1;CSQ"),
    ]
    document = parse_document(vcf(records).encode(), "P1.vcf")
    assert len(document.patients[0].variants) == 1
    assert document.notes == [
        "P1.vcf: 1 variants were left out (failed the caller's filters).",
        "P1.vcf: 2 variants were left out (germline).",
    ]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("GT:AD:DP 0/0:9,0:9 0/1:60,30:95", (95, 30, None)),
        ("GT:AD 0/0:. 0/1:.", (None, None, None)),
        ("GT:AF 0/0:0 0/1:0.25", (None, None, 0.25)),
        ("GT:DP:RD:AD:FREQ 0/0:9:9:0:0% 0/1:91:56:35:38.46%", (91, 35, None)),
        ("DP:AU:CU:GU:TU 9:0,0:0,0:9,9:0,0 50:1,1:0,0:29,30:20,22", (50, 20, None)),
        ("DP:TAR:TIR 9:9,9:0,0 40:30,31:10,12", (40, 10, None)),
    ],
)
def test_depths_by_caller(fields, expected):
    text = vcf([f"12 100 . G T . PASS {KRAS} {fields}"])
    assert variants_in(text, "depth", "alternate_reads", "allele_fraction") == [expected]


def test_each_allele_has_its_own_annotation_and_depth():
    info = (
        "CSQ=-|frameshift_variant|APC|protein_coding||p.K5fs|YES,TTTT|inframe_insertion|APC|protein_coding||p.K5dup|YES"
    )
    text = vcf([f"5 100 . AT A,ATTTT . PASS {info} GT:AD 0/0:9,0,0 0/1/2:50,20,30"])
    assert variants_in(text, "effect", "position", "reference", "alternate", "alternate_reads", "depth") == [
        ("frameshift", 101, "T", "-", 20, 100),
        ("inframe", 101, "-", "TTT", 30, 100),
    ]


def test_the_tumour_is_stated_named_or_asked_for():
    text = vcf([RECORD], ("A", "B"))
    with pytest.raises(InputError, match="which of 'A', 'B' is the tumour"):
        parse_document(text.encode(), "run7.vcf")
    for options in ({"name": "B.vep.vcf"}, {"tumour_sample": "B"}):
        assert variants_in(text, "alternate_reads", **options) == [(4,)]
    assert variants_in(vcf([RECORD], ("A", "B"), "##normal_sample=A"), "alternate_reads") == [(4,)]


def test_a_declared_but_absent_annotation_is_refused():
    with pytest.raises(InputError, match="VEP"):
        parse_document(vcf([RECORD.replace(KRAS, ".")]).encode())


@pytest.mark.parametrize("cut", [-4, -14, -30, -75])
def test_a_vcf_cut_short_is_refused(cut):
    with pytest.raises(InputError):
        parse_document(vcf([RECORD, RECORD]).encode()[:cut])


@pytest.mark.parametrize("ending", ["\n\n", "\r\n", "\r", " \n  \n"])
def test_a_vcfs_line_endings_and_blank_lines_make_no_difference(ending):
    assert variants_in(vcf([RECORD, RECORD.replace("100", "101")]).replace("\n", ending), "alternate_reads") == [
        (4,),
        (4,),
    ]


def test_a_damaged_document_is_read_or_refused_and_never_crashes():
    random = np.random.default_rng(0)
    outcomes = Counter()
    for text in [samples.as_vcf()] * 150 + list(DOCUMENTS.values()) * 25:
        start = random.integers(len(text))
        damaged = (
            text[:start] + random.choice(["", "\t", "\n", ",", ".", ":", "="]) + text[start + random.integers(12) :]
        )
        try:
            outcomes[len(parse_document(damaged.encode()).patients) > 0] += 1
        except InputError:
            outcomes["refused"] += 1
    assert min(outcomes[True], outcomes["refused"]) > 20


def test_a_glob_profiles_only_the_samples_that_have_a_file(tmp_path):
    files = {"v/P1.somatic_vcf": vcf([RECORD]), "v/P2_vcf": vcf([]), "c_csv": "id,age\nP1,1\nP2,2\nP3,3\n"}
    toml = '[[clinical]]\nfile = "c.csv"\n[mutations]\nfile = "v/*.vcf"\nassay = "exome"'
    assert matrix(cohort_from(tmp_path, toml, **files)) == {"P1": {"KRAS": 1}, "P2": {"KRAS": 0}, "P3": {"KRAS": None}}


def test_files_are_never_merged_because_they_share_a_sample_name(tmp_path):
    named = vcf([RECORD], ("N", "S1"), "##tumor_sample=S1")
    write(tmp_path, **{"a/x_vcf": named, "a/y_vcf": named, "b/P1/out_vcf": vcf([RECORD]), "b/P2/out_vcf": vcf([])})
    write(tmp_path, **{"c/P1.snvs_vcf": vcf([RECORD]), "c/P1.indels_vcf": vcf([RECORD.replace("KRAS", "NRAS")])})
    assert list(load_inputs([tmp_path / "a"], "exome").sample_ids) == ["x", "y"]
    assert list(load_inputs([tmp_path / "b/*/*.vcf"], "exome").sample_ids) == ["P1", "P2"]
    assert matrix(load_inputs([tmp_path / "c"], "exome")) == {"P1": {"KRAS": 1, "NRAS": 1}}


def test_scoring_refuses_only_the_faulty_sample(tmp_path):
    table = "sample,gene,effect,t_depth\nA,TP53,missense,9\nB,TP53,odd,9\nC,TP53,missense,many\nD,MYC,amplification,\n"
    cohort = load_inputs([write(tmp_path, v_csv=table)], "exome")
    assert [reason is None for reason in cohort.columns["refusal"]] == [True, False, False, False]
    with pytest.raises(InputError, match="variant 2: the effect 'odd' is not known"):
        cohort_from(tmp_path, '[mutations]\nfile = "v.csv"\nassay = "exome"')
    cohort = load_inputs([write(tmp_path, P1_vcf=vcf([RECORD])), write(tmp_path, P2_json="{")], "exome")
    assert cohort.columns["refusal"][0] is None
    assert "not valid JSON" in cohort.columns["refusal"][1]


def test_fhir_findings():
    def gene(symbol, *more, **fields):
        return observation(component("48018-6", symbol), *more, **fields)

    change = component("48005-3", "p.Val600Glu")
    consequence = observation(
        component("feature-consequence", "SO:0001587", "code"),
        code={"coding": [{"code": "molecular-consequence"}]},
        derivedFrom=[{"reference": "Observation/apc"}],
    )
    text = bundle(
        gene("BRAF", change, valueCodeableConcept={"coding": [{"code": "LA9634-2"}]}),
        gene("BRAF", change, status="entered-in-error"),
        gene("BRCA2", change, component("48002-0", "LA6683-2", "code")),
        gene("EGFR", component("48005-3", "p.Glu746_Ala750del"), component("48006-1", "Deletion")),
        gene("MET", component("82155-3", {"value": 12})),
        gene("PTEN", component("82155-3", {"value": 0})),
        gene("RB1", component("82155-3", {"value": 1})),
        gene("APC", id="apc"),
        consequence,
    )
    expected = [("EGFR", "inframe"), ("MET", "amplification"), ("PTEN", "deletion"), ("APC", "nonsense")]
    assert variants_in(text, "gene", "effect") == expected


@pytest.mark.parametrize(
    ("codes", "copies", "expected"),
    [
        ([("molecular-consequence", "SO:0001630"), ("molecular-consequence", "SO:0001587")], None, "nonsense"),
        ([("molecular-consequence", "SO:0001627"), ("molecular-consequence", "SO:0001630")], None, "splice_region"),
        ([("molecular-consequence", "SO:0001583")], 2, "missense"),
        ([("48019-4", "LA14033-7")], None, "amplification"),
        ([("48006-1", "LA6692-3")], None, "inframe"),
    ],
)
def test_fhir_effects_from_bare_codes(codes, copies, expected):
    parts = [component(name, code, "code") for name, code in codes]
    parts += [component("82155-3", {"value": copies})] if copies else []
    assert variants_in(bundle(observation(component("48018-6", "MET"), *parts)), "effect") == [(expected,)]


def test_fathmm_calls_a_driver_only_below_its_threshold(tmp_path):
    cohort = cohort_from(
        tmp_path,
        'mutations = { file = "m.csv", assay = "exome" }\ndrivers = { fathmm = "f.csv" }',
        m_csv="sample,gene,HGVSp,ENSP\nA,BRAF,V600E,P1\nB,BRAF,V600K,P1\n",
        f_csv="#;Protein ID;Substitution;Score\n1;P1;V600E;-0,76\n2;P1;V600K;-0,75\n",
    )
    assert matrix(cohort, "fathmm") == {"A": {"BRAF_fathmm": 1}, "B": {"BRAF_fathmm": 0}}


def test_fhir_specimens_are_separate_samples():
    found = [
        observation(
            component("48018-6", gene), component("48005-3", "p.G12C"), specimen={"reference": f"Specimen/{name}"}
        )
        for gene, name in (("KRAS", "primary"), ("NRAS", "relapse"))
    ]
    patients = parse_document(bundle(*found).encode()).patients
    assert {each.sample_id: each.variants[0]["gene"] for each in patients} == {"primary": "KRAS", "relapse": "NRAS"}


REPORT = {
    "resourceType": "DiagnosticReport",
    "code": {"coding": [{"code": "81247-9"}]},
    "subject": {"reference": "Patient/T1"},
}


def test_a_genomics_report_with_no_findings_is_a_sample_with_none():
    assert variants_in(bundle(REPORT), "gene") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (bundle(), "no genomics report"),
        (bundle(REPORT | {"result": [{"reference": "Observation/elsewhere"}]}), "not in the bundle"),
        (bundle(observation(component("48018-6", "HGNC:1097", "code"))), "no gene symbol"),
        (bundle(REPORT, observation(resourceType="observation")), "resourceType"),
        (bundle(observation(code=7)), "FHIR R4"),
        (bundle(REPORT | {"status": "registered"}), "finished report"),
        (bundle(REPORT | {"status": "entered-in-error"}, observation(component("48018-6", "KRAS"))), "finished report"),
        (bundle(REPORT | {"presentedForm": [{"contentType": "application/pdf"}]}), "only an attachment"),
        ('{"a":' * 100_000, "nested too deeply"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><variant-report>&b;</variant-report>', "entities are not expanded"),
        ("<Bundle/>", "variant-report"),
        (
            samples.as_xml().replace("<short-variants>", '<quality-control status="Fail"/><short-variants>'),
            "quality control",
        ),
        ("", "empty"),
    ],
    ids=range(13),
)
def test_documents_that_must_not_pass_for_wild_type(text, message):
    with pytest.raises(InputError, match=message):
        parse_document(text.encode())


def test_builds_and_chromosomes_are_spelled_any_way_and_a_mix_is_refused_for_positions(tmp_path):
    maf = "sample,gene,effect,chr,pos,ref,alt,NCBI_Build\nA,BRAF,missense,chr7,5,A,T,hg19\nB,BRAF,missense,7,5,A,T,{}\n"
    scores = (
        "# Chromosome\tPosition\tRef. Base\tMutant Base\tCoding Score\tNoncoding Score\tWarning\n7\t5\tA\tT\t0.9\t\t\n"
    )
    toml = '[mutations]\nfile = "m.csv"\nassay = "exome"\n[drivers]\ncscape = "s.tab"'
    cohort = cohort_from(tmp_path, toml, m_csv=maf.format(37), s_tab=scores)
    assert np.array_equal(cohort.variants["cscape_score"], [0.9, 0.9])
    assert cohort_from(tmp_path, toml, s_tab=scores.replace("\t", ",")).variants.equals(cohort.variants)
    with pytest.raises(InputError, match="GRCh37 and GRCh38"):
        cohort_from(tmp_path, toml, m_csv=maf.format("GRCh38"))


@pytest.mark.parametrize(
    ("code", "unit", "tmb"),
    [
        ({"coding": [{"code": "94076-7"}]}, {}, 12),
        ({"coding": [{"code": "94076-7"}]}, {"code": "1/1000000{Base}"}, 12),
        ({"text": "Tumor mutational burden"}, {"unit": "Muts/Mb"}, 12),
        ({"text": "Tumor mutational burden"}, {"unit": "number of mutations"}, None),
        ({"text": "Tumor mutational burden percentile"}, {}, None),
    ],
)
def test_a_fhir_tmb_counts_only_if_it_is_per_megabase(code, unit, tmb):
    variant = observation(component("48018-6", "KRAS"), component("48005-3", "p.G12C"))
    document = parse_document(bundle(variant, observation(code=code, valueQuantity={"value": 12} | unit)).encode())
    assert document.patients[0].tmb == tmb
    assert any("not mutations per megabase" in note for note in document.notes) == (tmb is None)


def test_a_variant_listed_again_counts_once(tmp_path):
    rows = [
        "sample,gene,protein_change,pos,ref,alt",
        *(f"A,{gene},D108N,21971036,C,T" for gene in ("CDKN2A", "CDKN2Ap16INK4A", "CDKN2Ap14ARF")),
        "A,CDKN2A,D108Y,21971036,C,A",
        "B,CDKN2A,D108N,21971036,C,T",
        "B,TP53,R175H,,,",
        "B,TP53,R175C,,,",
    ]
    cohort = cohort_from(tmp_path, '[mutations]\nfile = "m.csv"\nassay = "exome"\n', m_csv="\n".join(rows) + "\n")
    assert matrix(cohort, "tmb") == {"A": {"TMB": 2}, "B": {"TMB": 3}}
    assert cohort.info.variants_left_out == {"listed more than once": 2}
    twice = [{"gene": "KRAS", "protein_change": "G12C", "position": 25398285}] * 2
    assert cohort_of([Patient("A", "exome", twice)]).variants.num_rows == 1


def test_a_mutation_annotated_on_two_transcripts_counts_once_with_its_gravest_effect(tmp_path):
    rows = [
        "sample,gene,protein_change,pos,ref,alt",
        *(f"A,CDKN2A,{change},21971120,G,A" for change in ("P94L", "R80*", "R29*")),
        *(f"A,TP53,{change},7578406,," for change in ("R175H", "R175L")),
    ]
    cohort = cohort_from(tmp_path, '[mutations]\nfile = "m.csv"\nassay = "exome"\n', m_csv="\n".join(rows) + "\n")
    assert cohort.variants["residue"].to_pylist() == [80, 175, 175]
    assert cohort.info.variants_left_out == {"listed more than once": 2}


def test_a_foundation_reports_diagnosis_is_its_tumour_type(tmp_path):
    report = samples.as_xml().replace("specimen=", 'disease-ontology="Bone osteosarcoma" specimen=')
    (tmp_path / "t.xml").write_text(report)
    assert parse_document(report.encode()).patients[0].tumour_type == "Bone osteosarcoma"
    assert load_inputs([tmp_path / "t.xml"], "exome").columns["tumour_type"].tolist() == ["Bone osteosarcoma"]
