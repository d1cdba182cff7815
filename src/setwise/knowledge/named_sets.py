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
    """Give included collections, named or loaded, in the data's species and ids. Others pass."""
    names = [gene_sets] if isinstance(gene_sets, str) else gene_sets
    if not (isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names)):
        sets = as_gene_sets(gene_sets)
        if not sets or len(sets.editions) < len(sets):
            return sets
        ids = list(filter(None, gene_ids))
        species = species_of(ids)
        fits = all(edition.species == species for edition in sets.collections)
        return _in_ids_of_data(sets, ids, str(species)) if fits else sets
    if unknown := [name for name in names if name not in COLLECTIONS]:
        raise TypeError(
            f"{format_list(unknown)} is none of the included collections, which are "
            f"{format_list(COLLECTIONS, len(COLLECTIONS))}; read_gene_sets() reads a file"
        )
    ids = list(filter(None, gene_ids))
    if not (species := species_of(ids)):
        raise ValueError(
            f"the ids {format_list(ids, 3)} do not tell the species; pass "
            f'load_gene_sets({names[0]!r}, species="human") or "mouse"'
        )
    sets = merged([load_for_matching(name, species, sizes) for name in dict.fromkeys(names)])
    return _in_ids_of_data(sets, ids, species)


def _in_ids_of_data(sets: GeneSets, ids: list[str], species: str) -> GeneSets:
    symbols = current_symbols(ids, species)
    n_rows = Counter(filter(None, symbols))
    # Rows are not merged here, and none is picked by chance: a current symbol keeps its own.
    own_ids = {
        symbol: id_
        for id_, symbol in zip(ids, symbols, strict=True)
        if symbol and symbol != id_ and n_rows[symbol] == 1
    }
    shared = {symbol for symbol, count in n_rows.items() if count > 1}.difference(ids)
    if not own_ids and not shared:
        return sets
    note(
        f"the ids are {species}; {counted(len(own_ids), 'id')} of the data matched through the "
        f"included tables, {symbols.count(None):,} name no gene or several, and "
        f"{counted(len(shared), 'gene')} with several rows matched none (setwise.score merges them)"
    )
    return sets.renamed(own_ids)
