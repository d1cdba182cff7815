"""The compiler's options, written once."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

from setwise.kernels.cache import CheckedCache

if numba.config.DISABLE_JIT:
    raise ImportError("setwise runs only compiled: unset NUMBA_DISABLE_JIT")


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a serial function that releases the GIL.

    Threads come from a pool outside: numba's own layers do not survive a fork or two callers.
    """
    compiled = numba.njit(
        function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    # With nowhere to write, each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = CheckedCache(function)
    return compiled


# For sums whose last bits decide no tie, so that they may be added in vector order.
reordering_kernel = partial(kernel, fastmath={"reassoc", "contract"})
# For small helpers of a hot loop, whose vectors would otherwise be passed through memory.
# Only compiled code may call them: the wrapper for Python takes longer to compile than they do.
inlined = partial(kernel, forceinline=True, no_cpython_wrapper=True)


def read_only(values: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Give one array type, C-ordered and read-only, so that a kernel compiles once."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view
