"""Measuring text, and fitting it to a width. Lengths are in points."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, takewhile

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from setwise.report.wording import one_line

SIZE = 8.0
LINE = 1.3 * SIZE
# Hinting widens text by a few percent at some resolutions.
_SLACK = 1.06


@cache
def _widths(font: FontProperties) -> dict[str, float]:
    """Laying out whole labels is slow, so each character is measured once for each font."""
    return {}


class Ruler:
    """Measures text in the user's font family."""

    def __init__(self, size: float = SIZE, weight: str = "normal") -> None:
        self.font = FontProperties(size=size, weight=weight)
        self.line = LINE * size / SIZE
        self._reference = FontProperties(size=SIZE, weight=weight)
        self._known, self._scale = _widths(self._reference), _SLACK * size / SIZE

    def _measure(self, text: str) -> float:
        if text not in self._known:
            extent = text_to_path.get_text_width_height_descent(text, self._reference, False)
            self._known[text] = extent[0]
        return self._known[text]

    def _advance(self, character: str) -> float:
        # Between bars, so that spaces and side bearings count.
        return (self._measure(f"|{character}|") - self._measure("||")) * self._scale

    def width(self, text: str) -> float:
        return max(sum(map(self._advance, line)) for line in text.split("\n"))

    def widest(self, texts: Iterable[str]) -> float:
        return max(map(self.width, texts), default=0)

    def height(self, text: str) -> float:
        return self.line * (text.count("\n") + 1)

    def _n_fitting(self, text: str, width: float) -> int:
        ends = accumulate(map(self._advance, text))
        return sum(1 for _ in takewhile(lambda end: end <= width, ends))

    def shortened(self, text: str, width: float) -> str:
        """Cut the middle, since related names differ at either end."""
        if self._n_fitting(text, width) == len(text):
            return text
        room = (width - self._advance("…")) / 2
        head, tail = self._n_fitting(text, room), self._n_fitting(text[::-1], room)
        start, end = text[:head], text[len(text) - tail :]
        if " " in start[head // 2 :] and " " in end[: tail // 2]:
            return f"{start.rpartition(' ')[0]} … {end.partition(' ')[2]}"
        return f"{start}…{end}"

    def wrapped(self, value: object, width: float, most_lines: int = 3) -> str:
        rest, lines = one_line(value), list[str]()
        while len(lines) < most_lines - 1 and (end := self._n_fitting(rest, width)) < len(rest):
            after_break = max(rest.rfind(" ", 0, end + 1), rest.rfind("_", 0, end)) + 1
            end = after_break if after_break > end / 3 else max(end, 1)
            lines.append(rest[:end].rstrip())
            rest = rest[end:].lstrip()
        return "\n".join([*lines, self.shortened(rest, width)])

    def labels(self, values: Iterable[object], width: float, most_lines: int = 1) -> list[str]:
        """Fit each value to the width, numbering those that would then read alike."""
        fitted = [self.wrapped(value, width, most_lines) for value in values]
        counts, seen = Counter(fitted), Counter[str]()
        for place, label in enumerate(fitted):
            if counts[label] > 1:
                seen[label] += 1
                fitted[place] = f"{label} [{seen[label]}]"
        return fitted
