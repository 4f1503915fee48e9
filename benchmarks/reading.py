"""From files to features, beside pandas: a large MAF, a panel batch, an exome VCF, an expression matrix, one patient.

python -m benchmarks.reading [maf] [batch] [vcf] [expression] [patient] [--rows N] [--no-peer]

Leave OMP_NUM_THREADS unset: Arrow takes its number of threads from it.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from benchmarks.harness import DATA, best_seconds, heading, in_new_process, timed

from theramark.cohort import load_cohort
from theramark.cohort.formats.vcf import read_vcf
from theramark.cohort.inputs import load_inputs
from theramark.cohort.records import Patient, cohort_of
from theramark.encoding.matrix import encode, fields_read_by, fit_encoder

CLASSES = {
    "Missense_Mutation": 0.62,
    "Silent": 0.24,
    "Nonsense_Mutation": 0.05,
    "Frame_Shift_Del": 0.04,
    "Intron": 0.05,
}
BLOCK_ROWS = 100_000
PLAIN = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")


def write_maf(path, rows, samples, genes, filler):
    """Sixteen real columns and `filler` others, half of them blank, as in a MAF from vcf2maf."""
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 0.8, genes)

    def pick(names, count, p=None):
        return pa.array(names).take(random.choice(len(names), count, p=p))

    notes = [pick([f"n{each}" for each in range(9_000)], BLOCK_ROWS), pa.repeat("", BLOCK_ROWS)]
    changes = [f"p.{old}{at}{new}" for old in "ADEGKLRSV" for at in range(2, 1500) for new in "CFHIMNPQTWY"]
    coding = [f"c.{at}{change}" for at in range(4, 4500) for change in ("C>T", "G>A", "G>T", "A>G")]
    with path.open("wb") as stream:
        for start in range(0, rows, BLOCK_ROWS):
            count = min(BLOCK_ROWS, rows - start)
            bases = pick(list("AC"), count)
            columns = {
                "Hugo_Symbol": pick([f"GENE{each}" for each in range(genes)], count, weights / weights.sum()),
                "NCBI_Build": pa.repeat("GRCh38", count),
                "Chromosome": pick([f"chr{each}" for each in range(1, 23)], count),
                "Start_Position": random.integers(1, 200_000_000, count),
                "Variant_Classification": pick(list(CLASSES), count, list(CLASSES.values())),
                "Reference_Allele": bases,
                "Tumor_Seq_Allele1": bases,
                "Tumor_Seq_Allele2": pick(list("GT"), count),
                "Tumor_Sample_Barcode": pa.array([f"STUDY-{each:07}-01A" for each in range(samples)]).take(
                    np.arange(start, start + count) * samples // rows
                ),
                "Mutation_Status": pa.repeat("Somatic", count),
                "HGVSc": pick(coding, count),
                "HGVSp_Short": pick(changes, count),
                "t_depth": random.integers(60, 300, count),
                "t_ref_count": random.integers(20, 30, count),
                "t_alt_count": random.integers(3, 30, count),
                "FILTER": pa.repeat("PASS", count),
            } | {f"note_{each}": notes[each % 2][:count] for each in range(filler)}
            PLAIN.include_header = not start
            pyarrow.csv.write_csv(pa.table(columns), stream, PLAIN)
    path.with_suffix(".toml").write_text(f'[mutations]\nfile = "{path.name}"\nassay = "exome"\n')


def ours(path):
    return encode(load_cohort(path.with_suffix(".toml"), fields=fields_read_by(["binary"])))


def every_detail(path):
    return load_cohort(path.with_suffix(".toml"))


def pandas_read(path):
    return pd.read_csv(path, sep="\t", usecols=["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"])


def pandas_crosstab(path):
    table = pandas_read(path)
    table = table[~table.Variant_Classification.isin(["Silent", "Intron"])]
    return pd.crosstab(table.Tumor_Sample_Barcode, table.Hugo_Symbol) > 0


def _measure(work, path):
    seconds, result = timed(lambda: work(path))
    is_matrix = work in (ours, pandas_crosstab)
    return seconds, int(result.to_numpy().sum(dtype=float)) if is_matrix else None


def measure(title, work, path):
    """Wall time and peak memory, in a process of its own."""
    (seconds, ones), megabytes = in_new_process(partial(_measure, work, path))
    print(f"{title:<46} {seconds:7.2f} s {megabytes:7.0f} MB" + (f"   {ones:,} ones" if ones else ""), flush=True)
    return seconds


def maf(folder, arguments):
    for rows in (rows for rows in (arguments.rows // 100, arguments.rows // 10, arguments.rows) if rows >= 50_000):
        path = folder / "large.maf"
        write_maf(path, rows, rows // 500, 18_000, 94)
        heading(f"{rows:,} rows × 110 columns ({path.stat().st_size / 1e9:.2f} GB), {rows // 500:,} exomes")
        seconds = measure("Theramark, to the feature matrix", ours, path)
        measure("Theramark, loading every detail, with SHA-256", every_detail, path)
        if not arguments.no_peer:
            measure("pandas, read_csv with usecols alone", pandas_read, path)
            print(
                f"{measure('pandas, read_csv with usecols and crosstab', pandas_crosstab, path) / seconds:.1f}× as fast"
            )


def _load_batch(path):
    return load_inputs([path], "training")


def batch(folder, arguments):
    write_maf(folder / "batch.maf", 1_000_000, 100_000, 468, 0)
    heading("100,000 panel patients, 1,000,000 rows")
    measure("load_inputs", _load_batch, folder / "batch.maf")


def vcf(folder, arguments):
    from cyvcf2 import VCF

    path = DATA / "formats/vcf_vep/HCC1395.annotated.expression.vcf.gz"
    heading("One exome VCF from VEP, 1,470 records")
    print(f"Theramark, to the variant table         {best_seconds(lambda: read_vcf(path), 3) * 1e3:6.0f} ms")
    floor = best_seconds(lambda: [record.INFO.get("CSQ") for record in VCF(str(path))], 3)
    print(f"cyvcf2 alone, annotations not parsed    {floor * 1e3:6.0f} ms")


def _load_expression(path):
    return load_cohort(path.with_suffix(".toml"))


def _pandas_expression(path):
    return pd.read_csv(path, sep="\t", index_col=0).T


def _arrow_expression(path):
    """The floor for a reader that is built on Arrow: numbers parsed, and nothing checked, ordered or hashed."""
    with path.open() as text:
        numbers = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(text.readline().split()[1:], pa.float64()))
    tabs = pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False)
    return pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(block_size=4 << 20), tabs, numbers)


def expression(folder, arguments):
    for samples, by_gene in ((73, True), (726, True), (726, False)):
        values = np.random.default_rng(0).gamma(2, 2, (23_000, samples)).round(4)
        genes, names = [f"GENE{each}" for each in range(23_000)], [f"P{each}" for each in range(samples)]
        down, across, values = (genes, names, values.T) if by_gene else (names, genes, values)
        path = folder / "expression.tsv"
        PLAIN.include_header = True
        table = pa.table([down, *np.ascontiguousarray(values)], names=["gene" if by_gene else "sample", *across])
        pyarrow.csv.write_csv(table, path, PLAIN)
        path.with_suffix(".toml").write_text('[expression]\nfile = "expression.tsv"\nscale = "log2"\n')
        heading(f"Expression, {samples} × 23,000, with {'genes' if by_gene else 'samples'} in rows")
        measure("Theramark, to a cohort, with SHA-256", _load_expression, path)
        if not arguments.no_peer:
            measure("pandas.read_csv", _pandas_expression, path)
            if by_gene:
                measure("pyarrow.csv.read_csv alone", _arrow_expression, path)


def patient(folder, arguments):
    encoder = fit_encoder(load_cohort(DATA / "cohorts/rizvi_2018.toml"), ["hotspot"])
    variants = [{"gene": gene, "protein_change": "p.G12C"} for gene in ("KRAS", "TP53", "STK11", "KEAP1", "ATM") * 2]
    one = [Patient("P1", "exome", variants)]
    heading(f"One patient with 10 variants, {len(encoder.names)} features")
    seconds = best_seconds(lambda: [encoder.transform(cohort_of(one)) for _ in range(200)], 3) / 200
    print(f"cohort_of and transform {seconds * 1e6:6.0f} µs")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (maf, batch, vcf, expression, patient)}
    parser = argparse.ArgumentParser()
    parser.add_argument("jobs", nargs="*", help=", ".join(jobs))
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.jobs or jobs:
            jobs[name](Path(scratch), given)
