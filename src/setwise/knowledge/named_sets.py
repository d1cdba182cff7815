"""Collections given by name to a function that takes the data's ids as they are."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from setwise.data.gene_sets import GeneSets, as_gene_sets, merged
from setwise.data.matching import SizeRange
from setwise.knowledge.collections import COLLECTIONS, load_for_matching
from setwise.knowledge.gene_ids import current_symbols, species_of
from setwise.messages import counted, format_list, note


def sets_for(gene_sets: Any, gene_ids: Iterable[str | None], sizes: SizeRange) -> GeneSets:
    """Load the collections that are named, in the data's species and ids. Other sets pass."""
    names = [gene_sets] if isinstance(gene_sets, str) else gene_sets
    is_listed = isinstance(names, list | tuple) and len(names)
    if not (is_listed and all(isinstance(name, str) and name in COLLECTIONS for name in names)):
        return as_gene_sets(gene_sets)
    ids = list(filter(None, gene_ids))
    if not (species := species_of(ids)):
        raise ValueError(
            f"the ids {format_list(ids, 3)} do not tell the species; pass "
            f'load_gene_sets({names[0]!r}, species="human") or "mouse", and data with symbols'
        )
    sets = merged([load_for_matching(name, species, sizes) for name in dict.fromkeys(names)])
    symbols = current_symbols(ids, species)
    n_rows = Counter(filter(None, symbols))
    # Rows are not merged here, and none is picked by chance: a current symbol keeps its own.
    own_ids = {
        symbol: id_
        for id_, symbol in zip(ids, symbols, strict=True)
        if symbol and symbol != id_ and n_rows[symbol] == 1
    }
    shared = {symbol for symbol, count in n_rows.items() if count > 1}.difference(ids)
    note(
        f"the ids are {species}; {counted(len(own_ids), 'id')} of the data matched through the "
        f"included tables, {symbols.count(None):,} name no gene or several, and "
        f"{counted(len(shared), 'gene')} with several rows matched none (setwise.score merges them)"
    )
    return sets.renamed(own_ids)
