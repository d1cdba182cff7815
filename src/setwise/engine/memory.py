"""Refusing a job that cannot fit, before the system kills it halfway."""

from contextlib import suppress
from pathlib import Path

# Smaller jobs are not worth asking about.
_WORTH_ASKING = 200_000_000


def available_memory() -> int:
    """Free bytes: the machine's or, where they are fewer, a container's or cluster job's."""
    import psutil

    free = psutil.virtual_memory().available + psutil.swap_memory().free
    with suppress(OSError, ValueError):
        root, own = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup").read_text().split("::/")[-1]
        for group in (Path(own.strip()), *Path(own.strip()).parents):
            with suppress(OSError, ValueError):
                limit = int((root / group / "memory.max").read_text())
                free = min(free, limit - psutil.Process().memory_info().rss)
    return int(free)


def require_memory(n_bytes: float, purpose: str) -> None:
    """`purpose` reads as the subject of a sentence, such as "reading counts.tsv"."""
    if n_bytes > _WORTH_ASKING and n_bytes > (free := available_memory()):
        raise MemoryError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB, "
            f"and {max(free, 0) / 1e9:,.1f} GB are free"
        )
