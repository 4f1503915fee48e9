"""The immune scores against their published values and simulated truth, and as frozen features."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from tests.support import reloaded, with_expression, write

from theramark.biology.immune import immune, load_immune_input
from theramark.cohort import load_cohort
from theramark.cohort.packed import pack_cohort, unpack_cohort
from theramark.encoding.deconvolution import bounded_least_squares
from theramark.encoding.matrix import encode, fit_encoder
from theramark.errors import InputError


@pytest.fixture(scope="module")
def tables(data):
    return data / "reference" / "immune"


@pytest.fixture(scope="module")
def example(tables):
    return load_immune_input(tables / "EXPR.txt", tables=str(tables))


def without_genes(cohort, genes):
    values = cohort.expression.values.copy()
    values[:, np.isin(cohort.expression.genes, genes)] = np.nan
    return with_expression(cohort, values=values)


def test_the_immunophenoscore_equals_that_of_its_authors_script(example, tables):
    expected = pd.read_csv(tables / "expected_IPS.txt", sep="\t", index_col="SAMPLE")
    found = encode(example, ["immunophenoscore"]).loc[expected.index]
    assert found["IPS"].tolist() == expected["IPS"].tolist()
    for name in ("MHC", "EC", "SC", "CP", "AZ"):
        np.testing.assert_allclose(found[f"IPS_{name}"], expected[name], atol=1e-10)


def test_the_variants_and_marker_scores_follow_their_definitions(example, tables):
    logs = pd.read_csv(tables / "EXPR.txt", sep="\t", index_col=0)
    z = (logs - logs.mean()) / logs.std()
    found = encode(example, ["immune"]).loc[logs.columns]
    # Turning a weight from −1 to +1 adds twice the gene's z-score to one of the ten checkpoint factors.
    ctla4, pd1 = z.loc["CTLA4"] / 5, z.loc[["PDCD1", "CD274", "PDCD1LG2"]].sum() / 5
    for name, shift in {"neg_pd1_neg": 0, "pos_pd1_neg": ctla4, "neg_pd1_pos": pd1, "pos_pd1_pos": ctla4 + pd1}.items():
        assert found[f"IPS_ctla4_{name}"].tolist() == ((found["IPS_AZ"] + shift) * 10 / 3).round().clip(0, 10).tolist()
    np.testing.assert_allclose(found["t_effector_score"], logs.loc[["CD8A", "EOMES", "PRF1", "IFNG", "CD274"]].mean())
    np.testing.assert_allclose(found["CD274_expression"], logs.loc["CD274"])


def test_tpm_and_either_pseudocount_give_the_same_scores(example):
    tpm, expected = 2**example.expression.values - 1, encode(example, ["immune"])
    for cohort in (
        with_expression(example, values=tpm, scale="tpm"),
        with_expression(example, values=np.log2(tpm + 0.001)),
    ):
        np.testing.assert_allclose(encode(cohort, ["immune"]), expected, atol=1e-6)


def test_a_frozen_encoder_gives_one_patient_the_same_bits_alone_as_in_a_batch(example):
    encoder = reloaded(fit_encoder(unpack_cohort(pack_cohort(example)), ["immune"]))
    values = example.expression.values.copy()
    values[1, example.expression.genes.index("CD8A")] = np.nan
    values[2] = np.log2(2 ** values[2] - 0.999)
    values[3] = 2 ** values[3]
    values[4] = np.nan
    batch = with_expression(example, values=np.asfortranarray(values))
    together = encoder.transform(batch)
    alone = [encoder.transform(batch.take(np.array([row]))).values for row in range(len(batch))]
    np.testing.assert_array_equal(np.vstack(alone), together.values)
    assert list(together.refusals) == [3]
    assert together.known.all(axis=1).tolist() == [True, False, True, False, False] + [True] * 7
    assert np.isnan(together.values[1, encoder.names.index("t_effector_score")])
    assert not together.known[3:5].any()


def test_least_squares_matches_a_general_solver_on_and_off_its_bounds():
    random = np.random.default_rng(0)
    signature = random.random((30, 5))
    mixtures = random.normal(0.2, 0.3, (20, 5)) @ signature.T + random.normal(0, 0.1, (20, 30))
    found = bounded_least_squares(signature, mixtures)
    assert (found == 0).any()
    assert 0 < np.isclose(found.sum(axis=1), 1).mean() < 1
    for mixture, fractions in zip(mixtures, found, strict=True):
        best = minimize(
            lambda f, b=mixture: ((signature @ f - b) ** 2).sum(), np.zeros(5), bounds=[(0, 1)] * 5,
            constraints={"type": "ineq", "fun": lambda f: 1 - f.sum()}, tol=1e-13,
        )  # fmt: skip
        np.testing.assert_allclose(fractions, best.x, atol=1e-5)


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-8), (0.1, 0.02)])
def test_deconvolution_recovers_simulated_mixtures_of_cells(tables, tmp_path, noise, tolerance):
    signature = pd.read_csv(tables / "TIL10_signature.txt", sep="\t", index_col=0)
    mrna = pd.read_csv(tables / "TIL10_mRNA_scaling.txt", sep="\t", index_col=0, header=None)[1][signature.columns]
    random = np.random.default_rng(0)
    cells = random.dirichlet(np.ones(11), 40)
    shares = cells[:, :10] * mrna.to_numpy()
    shares *= (1 - cells[:, 10:]) / shares.sum(axis=1, keepdims=True)
    (signature @ shares.T * random.lognormal(0, noise, (170, 40))).add_prefix("S").to_csv(tmp_path / "mixtures.csv")
    found = encode(load_immune_input(tmp_path / "mixtures.csv", "tpm", tables=str(tables)), ["cell_fractions"])
    assert list(found) == [f"fraction_{name}" for name in (*signature, "other")]
    assert np.abs(found.loc[[f"S{number}" for number in range(40)]].to_numpy() - cells).mean() < tolerance


def test_imvigor_says_which_scores_its_genes_cannot_support(data, tables):
    cohort = load_immune_input(data / "cohorts" / "imvigor210.toml", tables=str(tables))
    summary = immune(cohort).summary
    assert list(summary["not_computed"]) == ["immunophenoscore", "cell_fractions"]
    assert "whole transcriptome" in summary["summary"]
    assert summary["scores"]["cell_fractions"]["absent_count"] > 80
    assert "ABCB4" in summary["scores"]["cell_fractions"]["absent_genes"]
    assert summary["cohort"]["scored"] == 195
    with pytest.raises(InputError, match="whole transcriptome"):
        fit_encoder(cohort, ["immunophenoscore"])


def test_a_few_absent_genes_are_named_and_a_whole_absent_factor_stops_the_score(example):
    summary = immune(without_genes(example, ["AIM2"])).summary
    assert summary["scores"]["immunophenoscore"]["absent_genes"] == ["AIM2"]
    assert not summary["not_computed"]
    with pytest.raises(InputError, match="lacks 'B2M'"):
        fit_encoder(without_genes(example, ["B2M"]), ["immunophenoscore"])


@pytest.mark.parametrize(
    ("change", "scale", "cause"),
    [
        (lambda logs: 2**logs - 1, "log2", "the scale is tpm"),
        (lambda logs: logs, "tpm", "the scale is log2"),
        (lambda logs: logs - 1, "tpm", "cannot be negative"),
        (lambda logs: 30 * (2**logs - 1), "tpm", "read counts"),
        (lambda logs: np.log2(30 * (2**logs - 1) + 1), "log2", "read counts"),
        (lambda logs: logs * np.log(2), "log2", "other logarithms"),
        (lambda logs: logs - logs.mean(axis=0), "log2", "z-scores"),
        (lambda logs: logs - logs.mean(axis=0), "standardised", "lost each gene's level"),
    ],
)
def test_expression_on_the_wrong_scale_is_refused_with_its_cause(example, change, scale, cause):
    with pytest.raises(InputError, match=cause):
        immune(with_expression(example, values=change(example.expression.values), scale=scale))


def test_a_matrix_with_too_few_genes_in_common_is_refused(tmp_path):
    with pytest.raises(InputError, match="Too few genes in common"):
        immune(load_immune_input(write(tmp_path, matrix_csv="gene,A,B\nTP53,5,6\nKRAS,4,3\nEGFR,1,2\n")))


def test_cibersort_results_are_matched_by_id_without_their_diagnostics(tmp_path):
    path = write(
        tmp_path,
        clinical_csv="id\nA\nB\nC\n",
        result_txt="Mixture\tB cells naive\tT cells CD8\tP-value\tCorrelation\tRMSE\n"
        "C\t0.1\t0.9\t0\t0.5\t1\nA\t0.6\t0.4\t0\t0.5\t1\n",
        cohort_toml='[[clinical]]\nfile = "clinical.csv"\n[immune]\ncibersort = "result.txt"\n',
    )
    found = encode(unpack_cohort(pack_cohort(load_cohort(path))), ["cell_fractions"])
    assert list(found) == ["cibersort_B cells naive", "cibersort_T cells CD8"]
    np.testing.assert_array_equal(found, [[0.6, 0.4], [np.nan, np.nan], [0.1, 0.9]])
