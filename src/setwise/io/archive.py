"""Trained objects on disk: one versioned, gzipped JSON document, and no pickle."""

import gzip
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from setwise import __version__
from setwise.io.atomic import write_atomically
from setwise.io.text import PathLike, compression_of

# Unpacked. A model of 20 submodels and 4 classes takes about 10 MB.
MOST_BYTES = 256 << 20


def write_archive(path: PathLike, kind: str, version: int, content: Mapping[str, Any]) -> None:
    if compression_of(path) not in (None, gzip):
        raise ValueError(
            f"cannot write {path}: a model is gzipped JSON; name it, say, model.json.gz"
        )
    header = {"format": f"setwise {kind}", "format_version": version, "written_by": __version__}
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS
    text = orjson.dumps({**header, **content}, _plain, options)
    if len(text) > MOST_BYTES:
        raise ValueError(f"the {kind} is past the limit of {MOST_BYTES >> 20} MB for a file")
    write_atomically({path: lambda draft: draft.write_bytes(gzip.compress(text, 4, mtime=0))})


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be saved")


def read_archive(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Unpack in memory only, and no further than the limit. gzip's checksum shows damage."""
    with Path(path).open("rb") as file:
        try:
            text = gzip.GzipFile(fileobj=file).read(MOST_BYTES + 1)
            if len(text) > MOST_BYTES:
                raise ValueError(f"{path} unpacks to more than the limit of {MOST_BYTES >> 20} MB")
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
