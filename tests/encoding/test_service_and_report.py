import json
import math

import grpc
import pytest
from tests.cohort import samples
from tests.support import server_process, theramark, write

from theramark_services.api.common_pb2 import Assay
from theramark_services.api.encoding_pb2 import (
    EncodeCohortRequest,
    ParseDocumentRequest,
    ParseLargeDocumentRequest,
    UploadCohortRequest,
    ValidateCohortRequest,
)
from theramark_services.client import Client
from theramark_services.runtime.chunks import to_chunks

FILES = {
    "cohort.toml": b'[[clinical]]\nfile = "c.csv"\n[mutations]\nfile = "v/*.vcf"\nassay = "exome"',
    "c.csv": b"id,age\nT1,50\nT2,60\n",
    "v/T1.vcf": samples.as_vcf().encode(),
}


@pytest.fixture(scope="module")
def service():
    with server_process("encoding", "--port", 0) as address, Client(address) as client:
        yield client.stub("encoding")


def test_upload_validate_and_encode(service):
    def validate(files):
        return service.ValidateCohort(ValidateCohortRequest(chunk=chunk) for chunk in to_chunks(files))

    assert validate(FILES).summary["sequenced"] == 1
    assert "no ID in common" in validate(FILES | {"c.csv": b"id,age\nX,1\n"}).problem
    stored = service.UploadCohort(UploadCohortRequest(chunk=chunk) for chunk in to_chunks(FILES))
    request = EncodeCohortRequest(
        cohort_id=stored.cohort_id, encodings=["binary", "exome"], options={"genes": ["KRAS"]}
    )
    (answer,) = service.EncodeCohort(request)
    assert (answer.features[:2], answer.rows[0].values[:2]) == (["KRAS", "TMB"], [1, 2])
    assert all(map(math.isnan, answer.rows[1].values))
    assert "HLA_homozygous" in answer.left_out


def test_documents_small_large_and_bad(service):
    content = samples.as_vcf().encode()
    (sample,) = service.ParseDocument(ParseDocumentRequest(content=content, assay=Assay(name="exome"))).samples
    assert (sample.sample_id, sample.assay.name, sample.variants[0].depth) == ("T1", "exome", 100)
    header, *rows = samples.as_maf().splitlines(keepends=True)
    # Each copy is at another position, since a variant that is listed again counts once.
    cells = [row.split("\t") for row in rows]
    moved = ("\t".join([*row[:6], str(int(row[6]) + copy), *row[7:]]) for copy in range(15_000) for row in cells)
    large = to_chunks({"T1.maf": (header + "".join(moved)).encode()})
    parts = service.ParseLargeDocument(ParseLargeDocumentRequest(part={"content": each.content}) for each in large)
    assert sum(len(part.sample.variants) for part in parts) == 75_000
    with pytest.raises(grpc.RpcError, match="VEP"):
        service.ParseDocument(ParseDocumentRequest(content=content.replace(b"CSQ", b"XYZ")))


def test_the_report_keeps_users_text_as_text(tmp_path):
    path = write(
        tmp_path,
        c_csv="id,best\n=1+1,CR\n<b>,PD\nC,<script>\n",
        m_csv="sample,gene,effect\n=1+1,<b>TP53,missense\n<b>,MYC,amplification\n",
        e_csv="gene,=1+1,<b>\nCD8A,1,2\nB2M,9,8\n",
        c_toml="""
        clinical = [{ file = "c.csv" }]
        mutations = { file = "m.csv", assay = "exome", calls = ["mutation", "copy_number"] }
        expression = { file = "e.csv", scale = "log2" }
        response = { column = "best", rule = "recist" }
        """,
    )
    theramark("inspect", path, "--out", tmp_path / "out")
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert (result["cohort"]["patients"], result["missing"]["expression"]) == (3, 1)
    assert result["top"]["amplifications"] == [{"gene": "MYC", "altered": 1, "profiled": 3}]
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;B&gt;TP53" in page
    assert "<B>" not in page
    assert "&lt;script&gt; ×" in page
    assert "<script> ×" not in page
    assert '"\'=1+1"' in (tmp_path / "out/samples.csv").read_text()
    assert (tmp_path / "out/figures/oncoplot.svg").is_file()
