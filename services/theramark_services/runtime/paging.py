"""Page sizes and tokens of the List calls."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self, TypeVar

from theramark.errors import InputError

_LARGEST = 100
Item = TypeVar("Item")


class Page(NamedTuple):
    offset: int
    size: int

    @classmethod
    def of(cls, size: int, token: str) -> Self:
        if size < 0 or not re.fullmatch(r"\d{0,9}", token):
            raise InputError("page_size cannot be negative, and page_token must come from the previous response.")
        return cls(int(token or 0), min(size or _LARGEST, _LARGEST))

    def cut(self, items: Sequence[Item]) -> tuple[Sequence[Item], str]:
        """The page and the next token, from a query for one item more than the page holds."""
        return items[: self.size], str(self.offset + self.size) if len(items) > self.size else ""
