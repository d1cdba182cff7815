"""Lines of text end to end in one buffer, so that a pass over them makes no object for a line."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

TAB, LINE_END = b"\t\n"
Bytes = NDArray[np.uint8]
Places = NDArray[np.intp]

# A part and what is made of it stay in the CPU's cache.
_PART = 1 << 17
# From this many bytes on, a call for each line is faster than finding every tab.
_LONG_LINE = 1000
_HEAD = 4
_IS_ALPHANUMERIC = np.array([bytes([code]).isalnum() for code in range(256)])


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def decoded(data: Any) -> str:
    return str(data, "utf-8", "surrogatepass")


class PackedLines(Sequence[str]):
    """Line `i` is `data[bounds[i]:bounds[i + 1]]`, in UTF-8 and with its line end."""

    def __init__(self, data: Any, bounds: Places | None = None) -> None:
        self._data: Bytes = np.frombuffer(data, np.uint8)
        if bounds is not None:
            self._bounds = bounds

    @classmethod
    def of(cls, texts: Sequence[str]) -> PackedLines:
        """A line break within a text becomes a space."""
        if isinstance(texts, PackedLines):
            return texts
        lines = cls(encoded("\n".join(texts) + "\n") if texts else b"")
        return lines if len(lines) == len(texts) else cls.of([t.replace("\n", " ") for t in texts])

    @classmethod
    def joined(cls, parts: Iterable[Any]) -> PackedLines:
        """Each part is a buffer of whole lines."""
        data = bytearray()
        for part in parts:
            data += memoryview(part)
        return cls(data)

    @cached_property
    def _bounds(self) -> Places:
        ends = (
            np.flatnonzero(self._data[start : start + _PART] == LINE_END) + (start + 1)
            for start in range(0, len(self._data), _PART)
        )
        return np.concatenate([[0], *ends])

    @cached_property
    def data(self) -> Bytes:
        """The bytes of just these lines."""
        is_whole = "_bounds" not in vars(self)
        return self._data if is_whole else self._data[self._bounds[0] : self._bounds[-1]]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    @overload
    def __getitem__(self, place: int) -> str: ...

    @overload
    def __getitem__(self, place: slice) -> PackedLines: ...

    def __getitem__(self, place: int | slice) -> str | PackedLines:
        chosen = range(len(self))[place]
        if isinstance(chosen, int):
            return decoded(self._data[self._bounds[chosen] : self._bounds[chosen + 1] - 1])
        if chosen.step != 1:
            return PackedLines.of([self[number] for number in chosen])
        return PackedLines(self._data, self._bounds[chosen.start :][: len(chosen) + 1])

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(part.tolist() for part in self.parts())

    def __add__(self, other: PackedLines) -> PackedLines:
        return PackedLines.joined([self.data, other.data])

    def tolist(self) -> list[str]:
        return decoded(self.data[:-1]).split("\n") if len(self.data) else []

    def parts(self) -> Iterator[PackedLines]:
        """Give all lines, a run of about `_PART` bytes at a time."""
        return iter(self._parts) if len(self.data) > _PART else iter([self] if self else [])

    @cached_property
    def _parts(self) -> list[PackedLines]:
        """Kept, so that each finds its tabs once."""
        bounds = self._bounds
        firsts = np.searchsorted(bounds, np.arange(bounds[0], bounds[-1], _PART)).tolist()
        edges = dict.fromkeys([*firsts, len(self)])
        return [
            PackedLines(self._data, bounds[start : stop + 1]) for start, stop in pairwise(edges)
        ]

    def holds(self, characters: bytes) -> bool:
        """Whether any line has one of these."""
        parts = (self.data[at : at + _PART].tobytes() for at in range(0, len(self.data), _PART))
        return any(code in part for part in parts for code in characters)

    def without(self, places: Sequence[int]) -> PackedLines:
        """`places` are in increasing order. Only a gap between the kept lines costs a copy."""
        runs = [(last + 1, stop) for last, stop in pairwise([-1, *places, len(self)])]
        runs = [(start, stop) for start, stop in runs if start < stop]
        if len(runs) == 1:
            return self[slice(*runs[0])]
        data, bounds = self._data, self._bounds
        return PackedLines.joined(data[bounds[start] : bounds[stop]] for start, stop in runs)

    @cached_property
    def _heads(self) -> Bytes:
        """`_HEAD` x lines: each line's first bytes, its line end repeated where it is shorter."""
        starts, ends = self._bounds[:-1], self._bounds[1:] - 1
        return np.array([self._data[np.minimum(starts + n, ends)] for n in range(_HEAD)])

    def starting_like(self, starts: Iterable[str]) -> list[int]:
        """Give the lines that start with one of these, in any ASCII case, and a few others."""
        heads, is_found = self._heads | 0x20, np.zeros(len(self), bool)
        for start in starts:
            wanted = np.frombuffer(start[:_HEAD].encode(), np.uint8) | 0x20
            is_found |= (heads[: len(wanted)] == wanted[:, None]).all(axis=0)
        return np.flatnonzero(is_found).tolist()

    def starting_blank(self) -> list[int]:
        """Give the lines without an ASCII letter or digit among their first few bytes."""
        places = np.flatnonzero(~_IS_ALPHANUMERIC.take(self._heads[0]))
        return places[~_IS_ALPHANUMERIC[self._heads[1:, places]].any(axis=0)].tolist()

    @property
    def _are_long(self) -> bool:
        return len(self.data) >= _LONG_LINE * len(self)

    def _as_bytes(self) -> list[bytes]:
        data = self._data.data
        return [bytes(data[start : end - 1]) for start, end in pairwise(self._bounds.tolist())]

    @cached_property
    def _tabs(self) -> NDArray[np.int32]:
        return np.flatnonzero(self.data == TAB).astype(np.int32)

    def count_tabs(self) -> Places:
        """By line."""
        return np.concatenate([np.zeros(0, int), *(part._count_tabs() for part in self.parts())])

    def _count_tabs(self) -> Any:
        bounds = self._bounds - self._bounds[0]
        if self._are_long:
            is_tab = self.data == TAB
            return [np.count_nonzero(is_tab[start:end]) for start, end in pairwise(bounds.tolist())]
        each, rest = divmod(len(self._tabs), len(self))
        if each and not rest:
            # Checking the usual case is much faster than a search.
            tabs = self._tabs.reshape(-1, each)
            if (tabs[:, 0] >= bounds[:-1]).all() and (tabs[:, -1] < bounds[1:]).all():
                return np.full(len(self), each)
        return np.diff(np.searchsorted(self._tabs, bounds))

    def cut(self, columns: Sequence[int], width: int) -> PackedLines:
        """Keep some columns, in increasing order, of lines that all have `width` cells."""
        if len(columns) == width:
            return self
        if len(parts := list(self.parts())) != 1:
            return PackedLines.joined(part.cut(columns, width).data for part in parts)
        return PackedLines((self._cut_each if self._are_long else self._cut_all)(columns, width))

    def _cut_each(self, columns: Sequence[int], width: int) -> bytes:
        first, after, lines = columns[0], width - 1 - columns[-1], self._as_bytes()
        if columns[-1] - first + 1 > len(columns):
            pick = itemgetter(*columns)
            lines = [b"\t".join(pick(line.split(b"\t"))) for line in lines]
        elif len(columns) < after:
            stop = columns[-1] + 1
            lines = [b"\t".join(line.split(b"\t", stop)[first:stop]) for line in lines]
        else:
            lines = [line.split(b"\t", first)[-1].rsplit(b"\t", after)[0] for line in lines]
        return b"\n".join([*lines, b""])

    def _cut_all(self, columns: Sequence[int], width: int) -> Bytes:
        """Each line is runs of bytes that are dropped and kept in turn."""
        is_chosen = np.zeros(width + 2, bool)
        is_chosen[1:-1][list(columns)] = True
        turns = np.flatnonzero(is_chosen[1:] != is_chosen[:-1]).tolist()
        bounds, tabs = self._bounds - self._bounds[0], self._tabs.reshape(len(self), width - 1)
        starts = [
            bounds[:-1] if turn == 0 else bounds[1:] if turn == width else tabs[:, turn - 1] + 1
            for turn in turns
        ]
        edges = np.concatenate([[0], np.column_stack(starts).ravel()])
        lengths = edges[1:] - edges[:-1]
        is_kept = np.zeros(len(lengths), bool)
        is_kept[1::2] = True
        kept = self.data[: edges[-1]][is_kept.repeat(lengths)]
        if turns[-1] < width:
            kept[lengths[1::2].cumsum().reshape(len(self), -1)[:, -1] - 1] = LINE_END
        return kept
