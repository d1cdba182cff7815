"""The measuring side of `harness.measure`."""

import ctypes
import gc
import math
import pickle
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from benchmarks.harness import Job, Measurement

# Short calls are repeated for a median. A call that takes this long runs once.
ENOUGH_SECONDS = 2
MOST_CALLS = 7


def _peak_bytes() -> float:
    with suppress(OSError):
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return math.nan


def _restart_peak() -> float:
    """Bring the peak down to the memory in use and give it, on Linux."""
    gc.collect()
    # Freed memory that the allocator kept would be used again unseen.
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
        return _peak_bytes()
    return math.nan


def measured(job: Job) -> Measurement:
    (job.warm_up or job.call)()
    walls: list[float] = []
    cpus: list[float] = []
    before = _restart_peak()
    while len(walls) < MOST_CALLS and sum(walls) < ENOUGH_SECONDS:
        wall, cpu = time.perf_counter(), time.process_time()
        result = job.call()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
        if len(walls) == 1:
            extra_bytes, array = _peak_bytes() - before, job.to_array(result)
        del result
    return Measurement(median(walls), median(cpus), extra_bytes, array, job.input_bytes)


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    prepare, arguments = pickle.loads(exchange.read_bytes())
    exchange.write_bytes(pickle.dumps(measured(prepare(*arguments))))
