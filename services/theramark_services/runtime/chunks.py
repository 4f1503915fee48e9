"""Files as streams of chunks, each well under gRPC's message limit."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from theramark.errors import InputError, LimitError
from theramark_services.api.common_pb2 import FileChunk

CHUNK_BYTES = 1 << 20


def to_chunks(files: Mapping[str, bytes]) -> Iterator[FileChunk]:
    for path, content in files.items():
        for start in range(0, len(content) or 1, CHUNK_BYTES):
            yield FileChunk(path=path, content=content[start : start + CHUNK_BYTES])


def from_chunks(chunks: Iterable[FileChunk]) -> dict[str, bytes]:
    parts: dict[str, list[bytes]] = {}
    for chunk in chunks:
        parts.setdefault(_checked(chunk.path), []).append(chunk.content)
    return {path: b"".join(contents) for path, contents in parts.items()}


def save_chunks(chunks: Iterable[FileChunk], folder: Path, most_bytes: int) -> None:
    total = 0
    for chunk in chunks:
        if (total := total + len(chunk.content)) > most_bytes:
            raise LimitError(f"An upload may hold at most {most_bytes >> 30} GiB.")
        path = folder / _checked(chunk.path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as stream:
                stream.write(chunk.content)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise InputError(f"{chunk.path!r} is used both as a file and as a folder.") from None


def _checked(path: str) -> str:
    posix = PurePosixPath(path)
    if not posix.parts or posix.is_absolute() or ".." in posix.parts or len(path) > 255 or {"\\", "\0"} & set(path):
        raise InputError("A file's path must be relative, at most 255 characters, and without '..'.")
    return path
