import importlib
from pkgutil import resolve_name

import pytest

from theramark_services.runtime.addresses import SERVICE_PORTS
from theramark_services.runtime.analysis import DECLARED

for service in SERVICE_PORTS:
    importlib.import_module(f"theramark_services.{service}.servicer")


@pytest.mark.parametrize("analysis", DECLARED.values(), ids=lambda each: f"{each.service}-{each.name}")
def test_the_api_has_every_setting_and_no_other(analysis):
    messages = importlib.import_module(f"theramark_services.api.{analysis.service}_pb2")
    (service,) = messages.DESCRIPTOR.services_by_name.values()
    sent = service.methods_by_name[analysis.rpc].input_type.fields_by_name["settings"].message_type.fields_by_name
    # Every settings class inherits `name`, and only an analysis that freezes a model has a use for it.
    assert set(resolve_name(analysis.settings).model_fields) - {"name"} == set(sent) - {"name"}
