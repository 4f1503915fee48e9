"""The Classifier service."""

from theramark_services.runtime.analysis import Analysis

CLASSIFY = Analysis(
    name="classify",
    function="theramark.classifiers:classify",
    settings="theramark.classifiers.settings:ClassifySettings",
    service="classifier",
    rpc="StartClassification",
)
RECALIBRATE = Analysis(
    name="recalibrate",
    function="theramark.validation.recalibrate:recalibrate",
    settings="theramark.validation.recalibrate:RecalibrateSettings",
    service="classifier",
    rpc="StartRecalibration",
)
