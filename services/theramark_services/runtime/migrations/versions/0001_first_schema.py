"""The first schema."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    String,
    Text,
    UniqueConstraint,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "models",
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

    op.create_table(
        "promotions",
        Column("id", Integer, primary_key=True),
        Column("name", String(64), nullable=False),
        Column("alias", String(64), nullable=False),
        Column("version", Integer, nullable=False),
        Column("created_at", DateTime(timezone=True), nullable=False),
        Column("caller", Text, nullable=False),
        Column("undone_at", DateTime(timezone=True)),
        Column("undone_by", Text),
    )

    op.create_table(
        "tokens",
        Column("name", String(64), primary_key=True),
        Column("digest", String(64), nullable=False),
        Column("role", String(16), nullable=False),
        Column("created_at", DateTime(timezone=True), nullable=False),
        Column("revoked_at", DateTime(timezone=True)),
        UniqueConstraint("digest", name="tokens_digest"),
    )

    op.create_table(
        "keys",
        Column("name", String(64), primary_key=True),
        Column("digest", String(64), nullable=False),
    )

    op.create_table(
        "audit",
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

    op.create_table(
        "jobs",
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
        Column("held_until", Double, nullable=False),
        Column("interruptions", Integer, nullable=False),
        Column("model", Text),
        Column("summary", JSON),
        Column("error_code", Integer),
        Column("error", Text),
        UniqueConstraint("request_id", name="jobs_request_id"),
        Index("jobs_state", "state"),
    )
    _make_audit_append_only()


def _make_audit_append_only() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit "
                "BEGIN SELECT RAISE(ABORT, 'The audit trail is append-only.'); END"
            )
    else:
        op.execute(
            "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE EXCEPTION 'The audit trail is append-only.'; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
            "EXECUTE FUNCTION refuse_audit_change()"
        )
