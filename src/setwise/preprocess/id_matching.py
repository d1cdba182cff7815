"""The steps that bring the data's ids and the sets' ids together, and when each is taken."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.id_mismatch import refuse_mendable
from setwise.data.signatures import without_sign
from setwise.data.spelling import loose, loose_ids, n_known, unversioned
from setwise.io.id_table import IdTable, as_id_table
from setwise.knowledge.gene_ids import SPECIES, species_of
from setwise.preprocess.gene_ids import own_ids, spelled_alike, with_table_lengths
from setwise.preprocess.resolving import (
    differ_in_kind,
    find_species,
    named,
    resolved_data,
    resolved_sets,
)
from setwise.preprocess.set_sources import SetSources


@dataclass(frozen=True, eq=False)
class IdMatching:
    """`always_resolves` uses the included tables even if both sides hold one kind of id."""

    sources: SetSources
    id_table: IdTable | None
    species: str | None
    orthologs: bool
    ignore_case: bool
    always_resolves: bool

    @classmethod
    def of(
        cls,
        sources: SetSources,
        genes: Any,
        species: str | None,
        orthologs: bool,
        ignore_case: bool,
        resolves: bool,
    ) -> IdMatching:
        """`setwise.score` describes the arguments."""
        species = species and species.lower()
        if isinstance(genes, str) and genes in SPECIES and not Path(genes).is_file():
            if species not in (None, genes):
                raise ValueError(f"--genes {genes} and --species {species} disagree; give one")
            genes, species, resolves = None, genes, True
        id_table = None if genes is None else as_id_table(genes)
        resolves = resolves or orthologs or sources.has_collection
        return cls(sources, id_table, species, orthologs, ignore_case, resolves)

    @property
    def takes_any_kind(self) -> bool:
        """Whether the best ids to read are those that the included tables know."""
        return self.always_resolves and self.id_table is None

    @cached_property
    def known_ids(self) -> list[str]:
        """They show a reader where a file has its ids."""
        return [*self.sources.sought_ids(), *(self.id_table.ids() if self.id_table else ())]

    def apply(self, dataset: Dataset) -> tuple[Dataset, GeneSets]:
        ids = own_ids(dataset)
        if self.id_table:
            spell = loose if self.ignore_case else unversioned
            ids = self.id_table.translate(ids, self._target_ids(self.id_table), spell)
            dataset = with_table_lengths(dataset, self.id_table)
        if (species := self._species_to_resolve(named(ids))) is None:
            return spelled_alike(dataset, ids, self.sources.as_given(), self.ignore_case)
        ids = resolved_data(ids, species, self.ignore_case)
        present = {*ids, *map(str.upper, ids)} if self.ignore_case else set(ids)

        def resolve(sets: GeneSets) -> GeneSets:
            sets = resolved_sets(sets, species, present, self.orthologs)
            if len(self.sources.parts) > 1 and not self.ignore_case:
                # The other sets' good match would hide that these are of another species.
                stems = list(map(without_sign, sets.vocabulary))
                refuse_mendable(f"collection {sets.source or 'given'}", stems, named(ids), ())
            return sets

        sets = self.sources.for_species(species, resolve)
        return spelled_alike(dataset.with_settings(species=species), ids, sets, self.ignore_case)

    def _target_ids(self, table: IdTable) -> list[str]:
        """The ids that the user's table is to map to. Any that can be resolved next will do."""
        sought = self.sources.sought_ids()
        known = loose_ids(sought)
        if self.always_resolves and not any(n_known(cells[1:], known) for cells in table.columns):
            return next((cells for cells in table.columns[::-1] if species_of(cells)), sought)
        return sought

    def _species_to_resolve(self, ids: list[str]) -> str | None:
        if self.always_resolves:
            return find_species(ids, self.species, True, self.ignore_case)
        if any(differ_in_kind(ids, sets.vocabulary.tolist()) for sets in self.sources.given):
            return find_species(ids, self.species, False, self.ignore_case)
        return None
