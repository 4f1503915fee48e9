"""The Responder service."""

from theramark_services.runtime.analysis import Analysis

RESPONDERS = Analysis(
    name="responders",
    function="theramark.responders:responders",
    settings="theramark.responders:ResponderSettings",
    service="responder",
    rpc="StartResponders",
)
