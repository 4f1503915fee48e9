"""IDs and times as they cross the API."""

from datetime import UTC, datetime

from theramark.errors import InputError

_LONGEST = 256


def checked_id(text: str, field: str) -> str:
    if len(text) > _LONGEST or not text.isprintable():
        raise InputError(f"{field} must be at most {_LONGEST} printable characters.")
    return text


def rfc3339(time: datetime, precision: str = "seconds") -> str:
    """SQLite gives times back with no zone, and PostgreSQL in the session's. All are stored in UTC."""
    utc = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    return f"{utc.isoformat(timespec=precision)}Z"
