"""Open the database, and bring its schema up to date."""

from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, inspect, make_url, text

_MIGRATIONS = Path(__file__).parent / "migrations"


def open_database(url: str | URL) -> Engine:
    sqlite = make_url(url).get_backend_name() == "sqlite"
    engine = create_engine(
        url, connect_args={"timeout": 30} if sqlite else {}, pool_pre_ping=not sqlite, hide_parameters=True
    )
    with engine.connect() as connection:
        if _revision(connection) != _latest_revision():
            # Several services may start at once, and only one may migrate.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if sqlite else "SELECT pg_advisory_xact_lock(7431)")
            _migrate(connection)
            connection.commit()
    return engine


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")))


def _latest_revision() -> str:
    """From the file names, which spares every command the time to import Alembic."""
    return max(path.name.partition("_")[0] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
