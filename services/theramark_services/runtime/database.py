"""Open the database, and bring its schema up to date."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, inspect, make_url, text
from sqlalchemy.engine import ExceptionContext

from theramark.errors import InputError, IntegrityError, UnavailableError

_MIGRATIONS = Path(__file__).parent / "migrations"
# Without these, a call to a database that has vanished waits for minutes.
_POSTGRESQL_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 10}


def open_database(address: str | URL) -> Engine:
    """Whatever stops the database from answering, now or later, is raised as `UnavailableError`."""
    url = _parsed(address)
    sqlite = url.get_backend_name() == "sqlite"
    if sqlite:
        # SQLite would let anyone read a new file. Its journal takes this mode too.
        with suppress(OSError):
            Path(str(url.database)).touch(mode=0o600, exist_ok=False)
    engine = create_engine(
        url,
        connect_args={"timeout": 30} if sqlite else _POSTGRESQL_TIMEOUTS,
        pool_pre_ping=not sqlite,
        max_overflow=-1,
        hide_parameters=True,
    )
    event.listen(engine, "handle_error", _as_unavailable)
    if sqlite:
        event.listen(engine, "connect", _commit_durably)
    with engine.connect() as connection:
        found = revision(connection)
        if found and found > _latest_revision():
            raise IntegrityError(f"The database has schema {found}, from a later release. Upgrade Theramark.")
        if found != _latest_revision():
            with _alone(connection, url):
                # Those who waited must not each import Alembic while they lock out the one that has migrated.
                if revision(connection) != _latest_revision():
                    _migrate(connection)
                connection.commit()
    return engine


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")))


def _parsed(address: str | URL) -> URL:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or not url.database:
        raise InputError("THERAMARK_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE.")
    return url


def _as_unavailable(context: ExceptionContext) -> None:
    if not context.is_pre_ping and isinstance(context.sqlalchemy_exception, exc.OperationalError | exc.InterfaceError):
        cause = str(context.original_exception).partition("\n")[0]
        raise UnavailableError(f"The database is unavailable ({cause}).")


def _commit_durably(connection: Any, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")


@contextmanager
def _alone(connection: Connection, url: URL) -> Iterator[None]:
    """Several services may start at once, and only one may migrate."""
    if url.get_backend_name() != "sqlite":
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(7431)")
        yield
        return
    # SQLite's own lock is no use for a change of journal, which fails at once instead of waiting.
    folder = os.open(Path(str(url.database)).parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield
    finally:
        os.close(folder)


def _latest_revision() -> str:
    """From the file names, which spares every command the time to import Alembic."""
    return max(path.name.partition("_")[0] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
