"""A table of the included sets, or of those that hold a word or a gene."""

import numpy as np
import pandas as pd

from setwise.data.gene_sets import GeneSets
from setwise.knowledge.gene_ids import current_symbols, in_current_case


def table_of_sets(sets: GeneSets, species: str, query: str | None = None) -> pd.DataFrame:
    """Give `gene_set`, `collection`, `n_genes` and `title`.

    With a query, only of the sets that have all its words in their name or title, or that hold it
    as a gene, by any id. `found_in` then says which.
    """
    table = pd.DataFrame(
        {
            "gene_set": list(sets),
            "collection": [edition.name for edition in sets.editions.values()],
            "n_genes": sets.sizes,
            "title": list(sets.descriptions.values()),
        }
    )
    if query is None:
        return table
    if not (words := query.casefold().split()):
        raise ValueError("the search needs a word or a gene")
    texts = (f"{name} {title}".casefold() for name, title in sets.descriptions.items())
    in_title = np.array([all(word in text for word in words) for text in texts])
    gene = query.strip()
    spellings = [*in_current_case([gene], species), gene.upper(), gene.capitalize()]
    symbols = current_symbols(spellings, species)
    in_genes = sets.holding([next(filter(None, symbols), gene)])
    table["found_in"] = np.where(in_title, np.where(in_genes, "title, genes", "title"), "genes")
    return pd.concat([table[in_title], table[in_genes & ~in_title]], ignore_index=True)
