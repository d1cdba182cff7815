"""A folder of results, with the record of the run that wrote it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from setwise.io.atomic import Content, check_outputs, write_atomically, written_together
from setwise.io.results import record_lines

RECORD_NAME = "run.json"


def check_folder(folder: Path, inputs: Iterable[str]) -> None:
    check_outputs([folder / RECORD_NAME, *_earlier_files(folder)], inputs)


def write_folder(
    folder: Path,
    files: Mapping[str, Content],
    record: Mapping[str, Any],
    inputs: Sequence[str],
    elsewhere: Mapping[str, Content],
) -> None:
    """Write all files or none, with those that have paths of their own.

    Then remove what an earlier run wrote and this one did not.
    """
    contents: dict[Any, Content] = {folder / name: content for name, content in files.items()}
    contents |= {Path(path): content for path, content in elsewhere.items()}
    check_outputs(contents, inputs)
    # A report in the folder goes with the results that it shows.
    beside = [
        Path(path).name for path in elsewhere if Path(path).resolve().parent == folder.resolve()
    ]
    contents[folder / RECORD_NAME] = record_lines({**record, "files": [*files, *beside]})
    with written_together(folder, _removing_stale(folder, list(contents), inputs)):
        write_atomically(contents)


@contextmanager
def _removing_stale(folder: Path, new: list[Path], inputs: Sequence[str]) -> Iterator[None]:
    """The record is read only now, since another run may have ended during this one."""
    written = {path.resolve() for path in new}
    stale = [path for path in _earlier_files(folder) if path.resolve() not in written]
    check_outputs(stale, inputs)
    yield
    for path in stale:
        # Where letter case is ignored, an old name can be a new file.
        if path.exists() and not any(map(path.samefile, new)):
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()


def _earlier_files(folder: Path) -> list[Path]:
    record = folder / RECORD_NAME
    if not record.exists():
        return []
    try:
        content = json.loads(record.read_bytes())
        paths = [folder / name for name in content["versions"]["setwise"] and content["files"]]
    except ValueError, KeyError, TypeError:
        raise ValueError(f"{record} was not written by setwise; choose another folder") from None
    return [path for path in paths if path.resolve().is_relative_to(folder.resolve())]


def folder_names(labels: Iterable[str]) -> list[str]:
    """Give each label a name of its own that any file system takes."""
    names: dict[str, str] = {}
    for label in labels:
        name = base = re.sub(r"[^\w+-]+", "_", label)[:60].lstrip("-") or "_"
        number = 1
        while name.casefold() in names:
            number += 1
            name = f"{base}_{number}"
        names[name.casefold()] = name
    return list(names.values())
