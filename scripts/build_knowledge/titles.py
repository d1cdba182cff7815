"""Readable titles for MSigDB's names, which are all in capitals."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

_PREFIX = re.compile(r"^(HALLMARK|REACTOME|GO(BP|CC|MF)|GAVISH_3CA)_")
# Where ordinary titles are silent or would mislead: MET and KIT are genes here, DN is not.
_WORDS = """AKT FAS KIT MET MTOR NFKB RAS RET REST RHO SHC WNT CaMKII CaMKIV CoV FCERI Cui Lim Sun
Zhang Zheng Zhong big bind fan gao hay he iris lake like main neg omega3 omega6 pit pos rich salts
up week"""
_SPELLINGS = {word.upper(): word for word in _WORDS.split()} | {"DN": "down"}


class Speller:
    """Spells each word as ordinary titles mostly do, such as the names of GO's terms."""

    def __init__(self, titles: Iterable[str], symbols: Collection[str]) -> None:
        # A title's first word may owe its capital to its place.
        counts = Counter(word for text in titles for word in re.findall(r"[^\W_]+", text)[1:])
        self._usual = {word.upper(): word for word, _ in reversed(counts.most_common())}
        self._usual |= {word.upper(): word for word in counts if word.islower() and len(word) > 5}
        self._symbols = symbols

    def title(self, name: str) -> str:
        words = _PREFIX.sub("", name).replace("METAPROGRAM_", "").split("_")
        first, *others = map(self._spelled, filter(None, words))
        return " ".join([first.capitalize() if first.islower() else first, *others])

    def _spelled(self, word: str) -> str:
        if word in _SPELLINGS:
            return _SPELLINGS[word]
        usual = self._usual.get(word)
        if len(word) == 1 or re.search(r"\d", word):
            return word
        if usual and (usual.islower() or word not in self._symbols):
            return usual
        is_acronym = len(word) < 5 or len(re.findall("[AEIOUY]", word)) < 2
        return word if is_acronym or word in self._symbols else word.lower()
