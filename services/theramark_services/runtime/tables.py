"""The database's tables. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    DateTime,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String(64), nullable=False),
    Column("version", Integer, nullable=False),
    Column("digest", String(64), nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("card", JSON, nullable=False),
    Column("fingerprint_key", LargeBinary, nullable=False),
    Column("fingerprints", LargeBinary, nullable=False),
    UniqueConstraint("name", "version", name="models_name_version"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("request_id", Text),
    Column("analysis", String(64), nullable=False),
    Column("cohort_id", Text, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("state", String(16), nullable=False),
    Column("stage", Text, nullable=False),
    Column("done", BigInteger, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("summary", JSON),
    Column("error_code", Integer),
    Column("error", Text),
    UniqueConstraint("request_id", name="jobs_request_id"),
)
