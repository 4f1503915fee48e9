"""One document has one score, whichever way it comes in."""

import grpc
import pytest
from tests.cohort.samples import DOCUMENTS, bundle, component, observation
from tests.support import write

from theramark.cohort.inputs import load_inputs
from theramark_services.api.common_pb2 import Assay, Sample
from theramark_services.api.encoding_pb2 import ParseDocumentRequest
from theramark_services.api.prediction_pb2 import Document, PredictRequest

AMPLIFIED = bundle(observation(component("48018-6", "MET"), component("82155-3", {"value": 12})))


def predicted(platform, text, assay):
    document = Document(content=text.encode())
    return platform.stub.Predict(PredictRequest(model="planted", sample=Sample(assay=assay), document=document))


def parsed_then_predicted(platform, text, assay):
    parsed = platform.client.stub("encoding").ParseDocument(ParseDocumentRequest(content=text.encode(), assay=assay))
    return platform.stub.Predict(PredictRequest(model="planted", sample=parsed.samples[0]))


@pytest.mark.parametrize("calls", [[], ["mutation", "copy_number"]])
@pytest.mark.parametrize("assay", ["training", "exome"])
@pytest.mark.parametrize("suffix", DOCUMENTS)
def test_predict_and_batch_scoring_agree(platform, searched, tmp_path, suffix, assay, calls):
    text = DOCUMENTS[suffix]
    batch = searched.model.predict(load_inputs([write(tmp_path, **{f"tumour_{suffix}": text})], assay, calls))
    for route in (predicted, parsed_then_predicted):
        answer = route(platform, text, Assay(name=assay, calls=calls))
        assert answer.probability == batch.columns["probability"][0]
        assert answer.coverage == pytest.approx(batch.coverage[0])


def test_a_kind_that_was_not_declared_is_refused_by_every_route(platform, searched, tmp_path):
    batch = searched.model.predict(load_inputs([write(tmp_path, tumour_json=AMPLIFIED)], "training"))
    assert "copy_number" in batch.status[0]
    for route in (predicted, parsed_then_predicted):
        with pytest.raises(grpc.RpcError, match="copy_number"):
            route(platform, AMPLIFIED, Assay(name="training"))
        assert route(platform, AMPLIFIED, Assay(name="training", calls=["mutation", "copy_number"])).probability
