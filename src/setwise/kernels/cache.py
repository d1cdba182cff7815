"""numba's cache of compiled code, made safe: at worst, a kernel is compiled again."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

# The releases whose loading has been read. Any other loads in numba's own, slower way.
# Before adding one, see which modules call `add_symbol`: code that lacks a symbol crashes.
QUICK_LOADING = [(0, 68)]


class CheckedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, SciPy's linear algebra too.

        Machine code needs only its symbols, and a compilation imports the rest itself.
        """
        if numba.version_info.short not in QUICK_LOADING:
            return super().load_overload(signature, context)
        from numba.core.runtime import rtsys

        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """Each entry has a checksum, since damaged machine code crashes, and says what it is for,
    since a write that fails halfway leaves the index pointing at other code.
    """

    def save(self, key: Any, data: Any) -> None:
        packed = self._dump((self._source_stamp, key, data))
        super().save(key, (zlib.crc32(packed), packed))

    def load(self, key: Any) -> Any:
        # A damaged pickle can raise anything.
        with suppress(Exception):
            checksum, packed = super().load(key)
            if checksum == zlib.crc32(packed):
                *purpose, data = pickle.loads(packed)
                return data if purpose == [self._source_stamp, key] else None
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}
