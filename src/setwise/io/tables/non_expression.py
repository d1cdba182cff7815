"""Numbers beside the expression values: statistics of genes, and traits of samples."""

import re
from collections.abc import Sequence, Set

from setwise.data.spelling import loose, plain_name
from setwise.messages import format_list

# A heading may also name the contrast or the array, and R numbers one that recurs.
_STATISTIC = re.compile(
    r"(?:^|[\W_])(base.?mean[ab]?|ave.?expr|log.?2?.?(?:fc|fold.?change)|fold.?change|lfc.?se"
    r"|(?:adj\w*.?)?[pq].?val(?:ue)?|p.?adj(?:ust(?:ed)?)?|fdr|detection(?:.?(?:p|pval|score))?"
    r"|bead.?std(?:err|ev)|avg.?nbeads|narrays)(?:$|[\W_])",
    re.IGNORECASE,
)
# By themselves, these may be samples: B cells, T cells, a female, or one sample's values.
_AMONG_STATISTICS = frozenset(["t", "F", "LR", "stat", "logCPM"])
_MEASURE = re.compile(
    r"tpm|[fr]pkm|numreads|(est|expected)counts?|coverage|unstranded|stranded(first|second)|logcpm"
)
_TRAIT = re.compile(
    r"age(at\w+|years)?|sex|gender|bmi|rin|pmi|batch|dose|days?|time(point)?|weight|height|stage"
    r"|grade|group|condition|treatment|class|label|status|event|replicate|(tumou?r)?purity"
    r"|(os|pfs|dfs)(time|days|months|status|event)|survival\w*"
    r"|lib(rary)?size|(norm|size)factors?|total(counts|reads)|n(count|feature)rna|percentmt"
)
_LOWER_CASE_WORDS = re.compile(r"[a-z]{3,}([_. ]\w+)*|[a-z]+([_. ][a-z]\w*)+")
# Traits are added before or after the genes.
_NEAR_AN_END = 50


def sample_columns(name: str, header: Sequence[str], numeric: Sequence[int]) -> list[int]:
    """Leave out tests' statistics and detection p-values, unless one kind is all there is."""
    kinds = {i: plain_name(found[1]) for i in numeric if (found := _STATISTIC.search(header[i]))}
    if kinds:
        short = [i for i in numeric if header[i] in _AMONG_STATISTICS]
        kinds |= {
            i: header[i]
            for i in short
            if {i - 1, i - 2} & kinds.keys() and {i + 1, i + 2} & kinds.keys()
        }
        # limma ends its table with the log odds.
        odds = [i for i in numeric if header[i] == "B" and kinds.get(i - 1) == "adjpval"]
        kinds |= dict.fromkeys(odds, "B")
    samples = [i for i in numeric if i not in kinds]
    measures = [i for i in samples if _MEASURE.fullmatch(plain_name(header[i]))]
    if not samples and len(set(kinds.values())) > 1:
        measures = list(numeric)
    if len(measures) > 1:
        raise ValueError(
            f"{name}: the columns {format_list(header[i] for i in measures)} are kinds of "
            "measurement, not samples; name the one to use with --value-columns"
        )
    return samples or list(numeric)


def named_traits(ids: Sequence[str], known: Set[str]) -> set[int]:
    """The places among gene ids of usual traits of samples, such as "Age" or "lib_size"."""
    places = range(len(ids))
    return {
        i
        for i in (*places[:_NEAR_AN_END], *places[-_NEAR_AN_END:])
        if _TRAIT.fullmatch(plain_name(ids[i])) and loose(ids[i]) not in known
    }


def trait_headings(ids: Sequence[str], known: Set[str]) -> set[int]:
    """Also take any words in lower case at either end, if no gene between is spelled so."""
    named = named_traits(ids, known)

    def is_trait(i: int) -> bool:
        return i in named or bool(
            _LOWER_CASE_WORDS.fullmatch(ids[i]) and loose(ids[i]) not in known
        )

    places = range(len(ids))
    start = next((i for i in places if not is_trait(i)), 0)
    stop = next((i + 1 for i in reversed(places) if not is_trait(i)), len(ids))
    ends = {*places[:start], *places[stop:]}
    if ends - named and any(map(_LOWER_CASE_WORDS.fullmatch, ids[start:stop])):
        return named
    return named | ends
