"""One tumour, and small cohorts, written in each format."""

import json

from tests.support import write

from theramark.cohort import load_cohort
from theramark.cohort.effects import Effect
from theramark.encoding.matrix import encode

# Gene, MAF class, Sequence Ontology term, short and long protein change, coding change, locus, alleles, reads.
TUMOUR = [
    ("KRAS", "Missense_Mutation", "missense_variant", "G12C", "Gly12Cys", "34G>T", "12", 25398285, "C", "A", 40),
    ("TP53", "Nonsense_Mutation", "stop_gained", "R213*", "Arg213Ter", "637C>T", "17", 7578212, "G", "A", 30),
    ("STK11", "Splice_Site", "splice_donor_variant", "", "", "290+1G>T", "19", 1207203, "G", "T", 25),
    ("KEAP1", "Missense_Mutation", "missense_variant", "R470C", "Arg470Cys", "1408C>T", "19", 10600447, "G", "A", 2),
    ("EGFR", "Silent", "synonymous_variant", "Q787=", "Gln787=", "2361G>A", "7", 55249063, "G", "A", 50),
]
MINUS_STRAND = {"KRAS", "TP53", "KEAP1"}
CSQ = "Allele|Consequence|SYMBOL|BIOTYPE|HGVSc|HGVSp|CANONICAL"


def vcf(records, samples=("NORMAL", "TUMOR"), header=""):
    """`records` are lines whose cells are separated by spaces."""
    lines = [
        "##fileformat=VCFv4.2",
        f'##INFO=<ID=CSQ,Number=.,Type=String,Description="Consequence annotations from Ensembl VEP. Format: {CSQ}">',
        *header.split(),
        "\t".join(["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".replace(" ", "\t"), *samples]),
        *("\t".join(record.split()) for record in records),
    ]
    return "\n".join(lines) + "\n"


def as_maf():
    header = (
        "Hugo_Symbol Tumor_Sample_Barcode Variant_Classification HGVSp_Short HGVSc Chromosome Start_Position "
        "Reference_Allele Tumor_Seq_Allele2 t_alt_count t_depth"
    )
    rows = [
        [gene, "T1", kind, short and f"p.{short}", f"c.{coding}", chromosome, position, ref, alt, reads, 100]
        for gene, kind, _, short, _, coding, chromosome, position, ref, alt, reads in TUMOUR
    ]
    return "".join("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows])


def as_vcf():
    records = [
        f"chr{chromosome} {position} . {ref} {alt} . PASS "
        f"CSQ={alt}|intron_variant|{gene}|protein_coding|||,"
        f"{alt}|{term}|{gene}|protein_coding|ENST1:c.{coding}|{long and 'ENSP1:p.' + long.replace('=', '%3D')}|YES "
        f"GT:AD 0/0:60,0 0/1:{100 - reads},{reads}"
        for gene, _, term, _, long, coding, chromosome, position, ref, alt, reads in TUMOUR
    ]
    return vcf(records, ("N1", "T1"), "##tumor_sample=T1")


def component(code, value, key="display"):
    given = (
        {"valueQuantity": value} if isinstance(value, dict) else {"valueCodeableConcept": {"coding": [{key: value}]}}
    )
    return {"code": {"coding": [{"system": "http://loinc.org", "code": code}]}} | given


def observation(*components, **more):
    return {
        "resourceType": "Observation",
        "status": "final",
        "code": {"coding": [{"code": "69548-6"}]},
        "subject": {"reference": "Patient/T1"},
        "component": list(components),
    } | more


def bundle(*resources):
    patient = {"resourceType": "Patient", "id": "T1"}
    return json.dumps({"resourceType": "Bundle", "entry": [{"resource": each} for each in (patient, *resources)]})


def as_fhir():
    return bundle(
        *(
            observation(
                component("48018-6", gene),
                component("48004-6", f"c.{coding}"),
                component("81290-9", f"NC_{int(chromosome):06}.10:g.{position}{ref}>{alt}"),
                component("81258-6", {"value": reads, "code": "%"}),
                component("82121-5", {"value": 100}),
                *([component("48005-3", f"p.({long})")] if long else []),
            )
            for gene, _, _, _, long, coding, chromosome, position, ref, alt, reads in TUMOUR
        )
    )


def as_xml():
    effects = {"Missense_Mutation": "missense", "Nonsense_Mutation": "nonsense", "Splice_Site": "splice"}
    variants = "".join(
        f'<short-variant gene="{gene}" functional-effect="{effects.get(kind, "synonymous")}" cds-effect="{coding}" '
        f'protein-effect="{short or "splice site " + coding}" position="chr{chromosome}:{position}" depth="100" '
        f'allele-fraction="{reads / 100}" strand="{"-" if gene in MINUS_STRAND else "+"}"/>'
        for gene, kind, _, short, _, coding, chromosome, position, _, _, reads in TUMOUR
    )
    return f'<variant-report specimen="T1"><short-variants>{variants}</short-variants></variant-report>'


# The tumour in each format, by suffix.
DOCUMENTS = {"maf": as_maf(), "vcf": as_vcf(), "json": as_fhir(), "xml": as_xml()}


def cohort_from(folder, toml, **files):
    return load_cohort(write(folder, **files, cohort_toml=toml))


def rows(variants, *names):
    """The table's rows as tuples, with effects by name and unknown numbers as None."""
    records = variants.to_pylist() if hasattr(variants, "to_pylist") else variants
    for record in records:
        record["effect"] = (
            Effect(record["effect"]).name.lower() if isinstance(record["effect"], int) else record["effect"]
        )
    return [tuple(value if (value := each.get(name)) == value else None for name in names) for each in records]


def matrix(cohort, *encodings, **options):
    """By sample and then feature, with None for NaN."""
    frame = encode(cohort, encodings or ["binary"], **options).astype(object)
    return frame.where(frame.notna(), None).to_dict("index")
