"""Edge lists in the forms that publishers and users write."""

import gzip

import pytest

from theramark.biology.pathways import read_network
from theramark.biology.pathways.graph import Graph
from theramark.errors import InputError

EDGES = [("TP53", "MDM2"), ("MDM2", "KMT2D"), ("KRAS", "RAF1")]


def edges_of(path, **options):
    graph = Graph.of([read_network(path, **options)])
    return {(graph.genes[a], graph.genes[b]) for a, b in zip(*graph.arrows.nonzero(), strict=True)}


@pytest.mark.parametrize(
    ("header", "row", "directed"),
    [
        ('"a","b"', '"{a}","{b}"', False),
        (None, "{a}\t{b}", False),
        (None, "{a} {b} 900", False),
        (None, "{a}\tpp\t{b}", False),
        (None, "{a};{b};1", False),
        ("Gene one,Gene two,score", "{a},{b},0.9", False),
        ("#node1\tnode2\tcombined_score", "{a}\t{b}\t0.9", False),
        ("My network\n\nTarget,Source", "{b},{a}", False),
        ("source\tinteraction\ttarget", "{a}\t{sign}\t{b}", True),
        (None, "{a}\t{sign}\t{b}", True),
        ("From;To;Effect", "{a};{b};{word}", True),
        ("source,target,source_genesymbol,target_genesymbol,is_stimulation", "P1,P2,{a},{b},1", True),
    ],
)
def test_every_layout_gives_the_same_edges(tmp_path, header, row, directed):
    signs = [(1, "Activation"), (-1, "Inhibition"), (1, "Activation")]
    rows = [row.format(a=a, b=b, sign=sign, word=word) for (a, b), (sign, word) in zip(EDGES, signs, strict=True)]
    (tmp_path / "net.txt").write_bytes("\r\n".join([*filter(None, [header]), *rows]).encode())
    assert edges_of(tmp_path / "net.txt") == {*EDGES, *(() if directed else (edge[::-1] for edge in EDGES))}


def test_loops_repeats_case_and_former_symbols_change_nothing(tmp_path):
    (tmp_path / "net.csv.gz").write_bytes(gzip.compress(b"a,b\ntp53,mdm2\nMDM2,MLL2\nKRAS,RAF1\nKRAS,RAF1\nMYC,MYC\n"))
    assert edges_of(tmp_path / "net.csv.gz", directed=True) == set(EDGES)


def test_one_stray_sign_leaves_a_network_directed(tmp_path):
    (tmp_path / "net.sif").write_text("TP53\t1\tMDM2\nMDM2\t-1E+00\tKMT2D\nKRAS\tN/A\tRAF1\n")
    assert edges_of(tmp_path / "net.sif") == set(EDGES)


def test_a_first_edge_that_reads_like_a_header_is_kept(tmp_path):
    (tmp_path / "net.csv").write_text("A,B\nB,C\n")
    assert edges_of(tmp_path / "net.csv", directed=True) == {("A", "B"), ("B", "C")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("TP53\nKRAS\n", "two columns"),
        ("a,b\n", "no edges"),
        ("a,b\nX,Y\nZ,\n", "row 2"),
        ("a,b\nX,X\n", "no edge joins"),
    ],
)
def test_a_bad_edge_list_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "net.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        edges_of(tmp_path / "net.csv")
