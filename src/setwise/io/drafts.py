"""Where a run's files wait until all are whole, and how runs that share a folder take turns."""

import os
import platform
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
_TURN, _IN_USE = ".setwise.lock", "in-use"
# Not every shared file system shows one machine's locks to another.
_SECONDS_TO_KEEP_OTHER_HOSTS = 30 * 24 * 3600


class Drafts(ExitStack):
    """Drafts lie in a hidden folder beside their targets, which is locked while the run lives.

    All targets below `folder` share one.
    """

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__()
        self._folder = folder and folder.resolve()
        self._hidden: dict[Path, Path] = {}
        self._drafts: dict[Path, Path] = {}

    def new(self, target: Path) -> Path:
        home = self._folder if self._folder and self._folder in target.parents else target.parent
        if home not in self._hidden:
            self._hidden[home] = self._hidden_folder(home)
        draft = self._drafts[target] = self._hidden[home] / f"{secrets.token_hex(6)}.part"
        return draft

    def _hidden_folder(self, home: Path) -> Path:
        home.mkdir(parents=True, exist_ok=True)
        hidden = home / f".setwise-{_HOST}-{secrets.token_hex(6)}.part"
        # No other run may see the folder before it is locked.
        with _turn_in(home):
            _clear_abandoned(home)
            self.callback(shutil.rmtree, hidden, ignore_errors=True)
            hidden.mkdir()
            _lock(self.enter_context((hidden / _IN_USE).open("wb")).fileno())
        return hidden

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other runs from moving their files into the same folders."""
        with ExitStack() as turns:
            # In one order, so that no two runs wait for each other, and once however it is named.
            homes = {home.stat()[1:3]: home for home in self._hidden}
            for identity in sorted(homes):
                turns.enter_context(_turn_in(homes[identity]))
            yield

    def move(self) -> None:
        for target in self._drafts:
            target.parent.mkdir(parents=True, exist_ok=True)
        for target, draft in self._drafts.items():
            _move(draft, target)


def _move(draft: Path, target: Path) -> None:
    if not target.is_dir():
        draft.replace(target)
        return
    # A folder cannot take another's place in one step.
    earlier = draft.with_suffix(".old")
    try:
        target.replace(earlier)
        draft.replace(target)
    finally:
        if not target.exists():
            earlier.replace(target)


def _clear_abandoned(home: Path) -> None:
    """The system drops a process's locks however it ends."""
    for hidden in home.glob(".setwise-*-*.part"):
        with suppress(OSError):
            age = time.time() - hidden.stat().st_mtime
            if hidden.name.split("-")[1] == _HOST or age > _SECONDS_TO_KEEP_OTHER_HOSTS:
                with (hidden / _IN_USE).open("ab") as mark:
                    is_abandoned = _lock(mark.fileno(), wait=False)
                if is_abandoned:
                    shutil.rmtree(hidden)


@contextmanager
def _turn_in(folder: Path) -> Iterator[None]:
    path = folder / _TURN
    with ExitStack() as held:
        # Another user's lock file may be closed to us, which is no reason to lose a result.
        with suppress(PermissionError):
            while _lock(descriptor := held.enter_context(path.open("ab")).fileno()):
                # The run before us removes the file that we waited on.
                with suppress(FileNotFoundError):
                    if os.path.samestat(os.fstat(descriptor), path.stat()):
                        break
                held.close()
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _lock(descriptor: int, wait: bool = True) -> bool:
    """False if another has the lock, or if there are none, as on Windows."""
    with suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        return True
    return False
