"""Why the sets' ids and the data's ids do not match."""

import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

from setwise.data.id_kinds import usual_kind
from setwise.data.signatures import without_sign
from setwise.data.spelling import without_version
from setwise.messages import counted, format_list

# Shares of the smaller side, so that neither a gene panel nor a single set looks like a mismatch.
_LOOK_FOR_CAUSE_BELOW = 0.5
_WARN_BELOW = 0.1

_RESPELLINGS: list[tuple[Callable[[str], str], str]] = [
    (str.strip, "the ids differ by spaces around them; strip those"),
    (
        str.casefold,
        "the ids differ in letter case, so the sets may be of another species; --orthologs "
        "(orthologs=True in setwise.score) takes human sets to mouse genes, and back. If the "
        "species is the same, give both the same case (--ignore-case on the command line)",
    ),
    (lambda id_: id_.removesuffix(".0"), "ids were read as floats and end in '.0'; drop that"),
    (without_version, "the ids differ by a version suffix such as '.12'; drop it on both sides"),
    (without_sign, "the sets' genes have signs, which this analysis does not read"),
]


def check_overlap(set_ids: Any, n_absent: int, gene_ids: Any, sample_ids: Collection[str]) -> None:
    """Refuse a poor match that has a visible cause, or no match. Warn of any other poor one."""
    n_shared = len(set_ids) - n_absent
    # Genes without an id count here, which spares a pass over the ids of a good match.
    if n_shared and n_shared >= _LOOK_FOR_CAUSE_BELOW * min(len(set_ids), len(gene_ids)):
        return
    data_ids, sample_ids = [gene for gene in gene_ids if gene is not None], set(sample_ids)
    n_possible = min(len(set_ids), len(data_ids))
    if n_shared and n_shared >= _LOOK_FOR_CAUSE_BELOW * n_possible:
        return
    finding = (
        f"only {n_shared:,} of the sets' {len(set_ids):,} genes are among the data's genes"
        if n_shared
        else "no gene of any set is among the genes"
    )
    message, cause = explain_mismatch(finding, "sets have", set_ids, data_ids, sample_ids, n_shared)
    if cause or not n_shared:
        raise ValueError(message)
    if n_shared < _WARN_BELOW * n_possible:
        # Ids that come with samples pass through two more calls on their way from the user.
        warnings.warn(message, stacklevel=6 if sample_ids else 4)


def refuse_mendable(
    owner: str, wanted: Sequence[str], data_ids: Sequence[str], sample_ids: Collection[str]
) -> None:
    """Genes of a model or a reference may be absent, but not for a cause that the user can mend."""
    n_shared = len(set(wanted).intersection(data_ids))
    if n_shared < _LOOK_FOR_CAUSE_BELOW * len(wanted):
        finding = (
            f"only {n_shared:,} of the {owner}'s {counted(len(wanted), 'gene')} are in the data"
        )
        message, cause = explain_mismatch(
            finding, f"{owner} has", wanted, data_ids, sample_ids, n_shared
        )
        if cause:
            raise ValueError(message)


def explain_mismatch(
    finding: str,
    owner_has: str,
    wanted: Sequence[str],
    data_ids: Sequence[str],
    sample_ids: Collection[str],
    n_shared: int,
) -> tuple[str, str | None]:
    """Give a message that shows ids of both sides, and the cause that it names, if any."""
    cause = _visible_cause(wanted, data_ids, sample_ids, n_shared)
    return (
        f"{finding}{f': {cause}' if cause else ''}. The {owner_has} {format_list(wanted, 3)}; "
        f"the data has {format_list(data_ids, 3) or 'no ids'}"
    ), cause


def _visible_cause(
    set_ids: Sequence[str], data_ids: Sequence[str], sample_ids: Collection[str], n_shared: int
) -> str | None:
    """Find a change under which more than twice as many ids would match."""
    # Row numbers match Entrez ids by chance.
    in_rows = sum(gene in sample_ids and not gene.isdigit() for gene in set_ids)
    if in_rows > 2 * n_shared:
        return (
            "the sets match the sample ids, so the table is transposed; "
            "values are samples x genes (use .T)"
        )
    for respell, cause in _RESPELLINGS:
        if len(set(map(respell, set_ids)) & set(map(respell, data_ids))) > 2 * n_shared:
            return cause
    if data_ids and n_shared < _WARN_BELOW * min(len(set_ids), len(data_ids)):
        of_sets, of_data = usual_kind(set_ids), usual_kind(data_ids)
        if of_sets != of_data:
            how = " with gene_ids= (--genes ID_TABLE on the command line)" if sample_ids else ""
            return (
                f"the sets hold {of_sets} and the data {of_data}, another kind of id; give the "
                f"genes the sets' kind{how}"
            )
    return None
