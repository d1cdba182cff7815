"""How a time grows with ten times the input, beside what the job needs."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks import report

FACTOR = 10
# Sorting's logarithm, and leaving the processor's caches, cost up to this much more.
_ALLOWANCE = 1.6
NOTE = (
    "Times are CPU seconds. Needed is the growth of the job itself: 10x if it is linear, and 100x "
    f"if it compares all pairs. Growth beyond {_ALLOWANCE} times that is in bold."
)


@dataclass(frozen=True)
class Axis:
    """What grows, its usual number, and the power of that number that the job needs."""

    noun: str
    usual: int
    power: int = 1

    def sizes(self, is_smoke: bool) -> tuple[int, int]:
        least = min(self.usual, 36)
        return (least, least + 4) if is_smoke else (self.usual, FACTOR * self.usual)

    def cells(self, usual: float, larger: float, is_smoke: bool) -> report.Row:
        growth, needed = larger / usual, FACTOR**self.power
        mark = "**" * (growth > _ALLOWANCE * needed and not is_smoke)
        return {
            "Usual size": f"{self.sizes(is_smoke)[0]:,} {self.noun}",
            "Usual (s)": report.figure(usual),
            "Ten times (s)": report.figure(larger),
            "Growth": f"{mark}{growth:.1f}x{mark}",
            "Needed": f"{needed}x",
        }


def n_compiled(cache: Path) -> int:
    """A run that adds to numba's cache was not warm."""
    return len(list(cache.rglob("*.nbc")))
