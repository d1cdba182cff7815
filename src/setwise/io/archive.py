"""Trained objects on disk: one versioned, gzipped JSON document, and no pickle."""

import gzip
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from setwise import __version__
from setwise.io.atomic import Content, is_zarr, write_atomically
from setwise.io.text import PathLike, compression_of
from setwise.validation import choice

# Unpacked. A model of 20 submodels and 4 classes takes about 10 MB.
MOST_BYTES = 256 << 20
_ARRAY_TYPES = ("<f4", "<f8", "<i4", "<i8")


def check_archive_name(path: PathLike) -> None:
    if compression_of(path) not in (None, gzip) or is_zarr(path):
        raise ValueError(f"cannot write {path}: the file is gzipped JSON; name it NAME.json.gz")


def archive_content(
    path: PathLike, kind: str, version: int, content: Mapping[str, Any], most_bytes: int
) -> Content:
    check_archive_name(path)
    header = {"format": f"setwise {kind}", "format_version": version, "written_by": __version__}
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS
    text = orjson.dumps({**header, **content}, _plain, options)
    if len(text) > most_bytes:
        raise ValueError(f"the {kind} is past the limit of {most_bytes >> 20:,} MB for a file")
    # Large archives are mostly the bits of numbers, in which a deeper search finds little.
    level = 4 if len(text) < 20 << 20 else 1
    return lambda draft: draft.write_bytes(gzip.compress(text, level, mtime=0))


def write_archive(path: PathLike, kind: str, version: int, content: Mapping[str, Any]) -> None:
    write_atomically({path: archive_content(path, kind, version, content, MOST_BYTES)})


def packed_array(array: NDArray[Any]) -> dict[str, str]:
    """As base64, which is half as long as digits, and keeps infinities."""
    stored = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return {"type": stored.dtype.str, "base64": b64encode(stored.data).decode()}


def unpacked_array(packed: Mapping[str, str]) -> NDArray[Any]:
    kind = choice("an array's type", packed["type"], _ARRAY_TYPES)
    return np.frombuffer(b64decode(packed["base64"]), kind).astype(kind[1:])


@contextmanager
def blaming_archive(path: PathLike) -> Iterator[None]:
    """Whatever goes wrong while an object is rebuilt, the file is at fault."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be saved")


def read_archive(
    path: PathLike, kind: str, version: int, most_bytes: int | None = None
) -> dict[str, Any]:
    """Unpack in memory only, and no further than the limit. gzip's checksum shows damage."""
    most_bytes = most_bytes or MOST_BYTES
    with Path(path).open("rb") as file:
        try:
            text, stream = bytearray(), gzip.GzipFile(fileobj=file)
            while chunk := stream.read(1 << 22):
                text += chunk
                if len(text) > most_bytes:
                    raise ValueError(
                        f"{path} unpacks to more than the limit of {most_bytes >> 20:,} MB"
                    )
            content = orjson.loads(text)
        except (OSError, EOFError, zlib.error, orjson.JSONDecodeError) as error:
            raise ValueError(f"{path} is damaged, or is no setwise {kind}: {error}") from None
    if not isinstance(content, dict) or content.get("format") != f"setwise {kind}":
        raise ValueError(f"{path} is no setwise {kind}")
    if content.get("format_version") not in range(1, version + 1):
        raise ValueError(
            f"{path} has format {content.get('format_version')!r}, and this setwise reads up to "
            f"{version}; upgrade setwise"
        )
    return content
