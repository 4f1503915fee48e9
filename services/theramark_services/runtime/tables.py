"""The database's tables. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    DateTime,
    Double,
    Index,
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
    Column("request_id", Text),
    UniqueConstraint("name", "version", name="models_name_version"),
    UniqueConstraint("name", "request_id", name="models_name_request_id"),
)

# An alias names the version of its last promotion that was not undone.
promotions = Table(
    "promotions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String(64), nullable=False),
    Column("alias", String(64), nullable=False),
    Column("version", Integer, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("caller", Text, nullable=False),
    Column("undone_at", DateTime(timezone=True)),
    Column("undone_by", Text),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("role", String(16), nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("revoked_at", DateTime(timezone=True)),
    UniqueConstraint("digest", name="tokens_digest"),
)

# Only a digest of each key, so that a copy of the database alone reveals no subject.
keys = Table(
    "keys",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("digest", String(64), nullable=False),
)

# Triggers refuse to change or delete a row.
audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("time", DateTime(timezone=True), nullable=False),
    Column("caller", String(64), nullable=False),
    Column("request_id", Text, nullable=False),
    Column("subject", String(32), nullable=False),
    Column("model", String(80), nullable=False),
    Column("input_digest", String(32), nullable=False),
    Column("result", JSON, nullable=False),
    Index("audit_subject", "subject"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("request_id", Text),
    Column("request_digest", String(64), nullable=False),
    Column("caller", String(64), nullable=False),
    Column("service", String(64), nullable=False),
    Column("analysis", String(64), nullable=False),
    Column("cohort_id", Text, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("state", String(16), nullable=False),
    Column("stage", Text, nullable=False),
    Column("done", BigInteger, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("owner", String(32)),
    # Seconds since 1970. Until then, no one else may take the job.
    Column("held_until", Double, nullable=False),
    Column("interruptions", Integer, nullable=False),
    Column("model", Text),
    Column("summary", JSON),
    Column("error_code", Integer),
    Column("error", Text),
    UniqueConstraint("request_id", name="jobs_request_id"),
    Index("jobs_state", "state"),
)
