"""Where Theramark keeps what it knows: a database and an artefact store, by default under THERAMARK_HOME."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sqlalchemy import URL, Engine, text

from theramark.errors import InputError, UnavailableError
from theramark_services.runtime.artefacts import Artefacts
from theramark_services.runtime.database import open_database
from theramark_services.runtime.settings import home_folder


class State:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home.expanduser().absolute() if home else home_folder()
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.home}: cannot keep state here ({error.strerror}). Set THERAMARK_HOME.") from None

    @cached_property
    def database(self) -> Engine:
        return open_database(
            os.environ.get("THERAMARK_DATABASE_URL") or URL.create("sqlite", database=str(self.home / "theramark.db"))
        )

    @cached_property
    def artefacts(self) -> Artefacts:
        return Artefacts(os.environ.get("THERAMARK_ARTEFACTS_URL") or str(self.home / "artefacts"))

    def answers(self) -> bool:
        """Whether the database can be reached now."""
        with suppress(UnavailableError), self.database.connect() as connection:
            return bool(connection.scalar(text("SELECT 1")))
        return False
