"""A cohort as one file, for storage and for passing between services: a zip of JSON and Arrow tables."""

import io
import json
import zipfile
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from theramark.arrays import Array
from theramark.cohort.assays import Assay
from theramark.cohort.cohort import Cohort, CohortInfo, Expression
from theramark.errors import InputError
from theramark.parts import flatten

PACKED_SUFFIX = ".cohort"
FORMAT_VERSION = 1


def pack_cohort(cohort: Cohort) -> bytes:
    """The same cohort always gives the same bytes."""
    identity = {"sample_ids": cohort.sample_ids, "patient_ids": cohort.patient_ids, "assay_index": cohort.assay_index}
    tables = {
        "identity": _table(identity),
        "columns": _table(cohort.columns),
        "covariates": _table(cohort.covariates),
        "clinical": _table(cohort.clinical),
        **{f"tables/{name}": table for name, table in cohort.tables.items()},
    }
    header = {
        "format_version": FORMAT_VERSION,
        "info": cohort.info.model_dump(mode="json"),
        "assays": flatten(cohort.assays, {}),
    }
    if expression := cohort.expression:
        header["expression"] = {"genes": expression.genes, "scale": expression.scale}
        tables["expression"] = pa.table({"values": expression.values.ravel()})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("header.json"), json.dumps(header))
        for name, table in tables.items():
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
            archive.writestr(zipfile.ZipInfo(name), memoryview(sink.getvalue()))
    return buffer.getvalue()


def unpack_cohort(data: bytes) -> Cohort:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it was compressed again")
            members = {name: archive.read(name) for name in archive.namelist()}
        header = json.loads(members.pop("header.json"))
        if header["format_version"] > FORMAT_VERSION:
            raise InputError("The packed cohort is from a later release. Upgrade Theramark.")
        tables = {name: pa.ipc.open_stream(content).read_all() for name, content in members.items()}
        for table in tables.values():
            table.validate(full=True)
        expression = None
        if described := header.get("expression"):
            values = tables["expression"]["values"].to_numpy().reshape(-1, len(described["genes"]))
            expression = Expression(described["genes"], values, described["scale"])
        identity = _arrays(tables["identity"])
        return Cohort(
            sample_ids=identity["sample_ids"],
            patient_ids=identity["patient_ids"],
            assay_index=identity["assay_index"],
            assays=tuple(Assay.model_validate(assay) for assay in header["assays"]),
            columns=_arrays(tables["columns"]),
            covariates=_arrays(tables["covariates"]),
            clinical=_arrays(tables["clinical"]),
            tables={name[len("tables/") :]: table for name, table in tables.items() if name.startswith("tables/")},
            expression=expression,
            info=CohortInfo.model_validate(header["info"]),
        )
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"Not a packed cohort, or a damaged one ({error}).") from None


def _table(arrays: Mapping[str, Array]) -> pa.Table:
    return pa.table(
        {name: pa.array(values, pa.string() if values.dtype == object else None) for name, values in arrays.items()}
    )


def _arrays(table: pa.Table) -> dict[str, Array]:
    return {name: np.asarray(table[name].to_numpy(zero_copy_only=False)) for name in table.column_names}
