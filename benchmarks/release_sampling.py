"""Where a call's CPU time goes: to the calling thread, to others under the GIL, or to neither.

The profiling timer interrupts whichever thread is running, and a compiled handler asks that thread
whether it holds the GIL. So other load on the machine does not change the shares.
"""

import ctypes
import signal
import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

_INTERVAL = 0.001


@intrinsic
def _pointer(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return numba.types.voidptr(address), emit


def serial_shares(call: Callable[[], Any], n_ticks: int) -> NDArray[np.float64]:
    """Repeat a call for so many ticks. Give the shares of this thread and of others' GIL time."""
    system, ticks = ctypes.CDLL(None), np.zeros(3, np.int64)
    holds_gil = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))
    running_thread = ctypes.CFUNCTYPE(ctypes.c_size_t)(("pthread_self", system))
    caller, address = np.uintp(threading.get_ident()), ticks.ctypes.data

    @numba.cfunc("void(intc)")
    def count(_: int) -> None:
        kind = 0 if running_thread() == caller else 1 if holds_gil() else 2
        numba.carray(_pointer(address), 3, np.int64)[kind] += 1

    system.signal(signal.SIGPROF, count.ctypes)
    signal.setitimer(signal.ITIMER_PROF, _INTERVAL, _INTERVAL)
    try:
        while ticks.sum() < n_ticks:
            call()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, signal.SIG_IGN)
    return ticks[:2] / ticks.sum()
