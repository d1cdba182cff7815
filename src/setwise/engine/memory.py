"""Refusing a job that cannot fit, before the system kills it halfway."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Smaller jobs are not worth asking about.
_WORTH_ASKING = 200_000_000
_OWN_GROUPS, _ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_memory() -> int:
    """Free bytes: the machine's or, where they are fewer, a container's or cluster job's."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    free = [psutil.virtual_memory().available + psutil.swap_memory().free]
    free += [limit - used.rss for limit in _cgroup_limits()]
    if psutil.LINUX:
        # ulimit -v and ulimit -d.
        for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free.append(limit - taken)
    return int(min(free))


def _cgroup_limits() -> Iterator[int]:
    """Of this process's control groups and those above them, in version 2 and version 1."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, own = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for group in (Path(own.lstrip("/")) / name).parents:
                with suppress(OSError, ValueError):
                    yield int((_ALL_GROUPS / controllers / group / name).read_text())


def require_memory(n_bytes: float, purpose: str) -> None:
    """`purpose` reads as the subject of a sentence, such as "reading counts.tsv"."""
    if n_bytes > _WORTH_ASKING and n_bytes > (free := available_memory()):
        raise MemoryError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB, "
            f"and {max(free, 0) / 1e9:,.1f} GB are free"
        )
