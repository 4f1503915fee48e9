"""Both analyses through the real command, here and on a real server."""

import json

from tests.support import theramark, write


def here_and_there(address, folder, *arguments):
    theramark(*arguments, "--out", folder / "here")
    theramark(*arguments, "--out", folder / "there", "--server", address)
    here, there = (json.loads((folder / name / "result.json").read_text()) for name in ("here", "there"))
    assert here == there
    return here


def test_pathways_gives_one_result_here_and_on_a_server(address, simulated_file, tmp_path):
    ring = "".join(f"G{n},G{(n + step) % 60}\n" for n in range(60) for step in (1, 2))
    sets = "".join(
        "\t".join([f"arc {start}", "", *(f"G{start + n}" for n in range(10))]) + "\n" for start in range(0, 60, 10)
    )
    write(tmp_path, ring_csv=ring, arcs_gmt=sets, genes_txt="G22\nG24\nG25\nG27\n")
    summary = here_and_there(
        address, tmp_path, "pathways", tmp_path / "genes.txt", "--directed-network", tmp_path / "ring.csv",
        "--gene-sets", tmp_path / "arcs.gmt", "--panel", "exome", "--draws", 50, "--set", "top_genes=10",
        "--cohort", simulated_file,
    )  # fmt: skip
    assert summary["pathways"][0]["pathway"] == "arc 20"
    assert summary["matched_on"] == ["links", "carriers"]


def test_immune_gives_one_result_here_and_on_a_server(address, data, tmp_path):
    tables = data / "reference" / "immune"
    summary = here_and_there(
        address, tmp_path, "immune", tables / "EXPR.txt", "--tables", tables, "--sample", "TCGA-04-1348"
    )
    assert (summary["cohort"]["scored"], summary["not_computed"]) == (12, {})
    assert ">9</text>" in (tmp_path / "there" / "figures" / "immunophenogram_2.svg").read_text()
