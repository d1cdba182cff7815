"""A method fitted on a cohort, which scores each new sample against that cohort alone."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.id_mismatch import explain_mismatch
from setwise.data.matching import MatchedSets, SizeRange
from setwise.engine.memory import require_memory
from setwise.engine.sample_blocks import Block, map_samples, sample_blocks, workers_for
from setwise.messages import counted, format_list
from setwise.preprocess.baseline import Baseline, Reading
from setwise.preprocess.normalizing import AS_IS, normalized
from setwise.scores.result import PathwayScores
from setwise.scores.runner import gather
from setwise.scores.scorer import Fitted, Learned, Output, Scorer, Values
from setwise.scores.walk import Walk


@dataclass(frozen=True, eq=False)
class Reference:
    """`members` are the places of the genes of `gene_sets` among the baseline's genes in use."""

    scorer: Scorer
    baseline: Baseline
    gene_sets: GeneSets
    members: NDArray[np.int32]
    learned: Learned
    settings: Mapping[str, Any]
    left_out_genes: pd.DataFrame
    left_out_sets: pd.DataFrame
    sets: MatchedSets = field(init=False)
    fitted: Fitted = field(init=False)

    def __post_init__(self) -> None:
        listed = self.members, self.gene_sets.offsets, self.baseline.gene_ids, len(self.gene_sets)
        object.__setattr__(self, "sets", MatchedSets.checked(*listed))
        object.__setattr__(self, "fitted", self.scorer.adopt(self.sets, self.learned))

    @classmethod
    def fit(
        cls,
        scorer: Scorer,
        reading: Reading,
        data: Any,
        gene_sets: Any,
        sizes: SizeRange,
        n_threads: int | None,
        memory_gb: float,
        is_declared: bool = False,
    ) -> Reference:
        """`is_declared`: the user chose `reading.values`, so even raw counts of cells are taken."""
        used, genes = reading.cohort(data)
        if is_declared and reading.values == AS_IS:
            used = normalized(used, AS_IS)
        cohort = gather(scorer, used, gene_sets, sizes, n_threads, memory_gb, is_reference=True)
        require_memory(scorer.fitted_bytes(cohort), "the reference")
        match, used = cohort.match, cohort.dataset
        scorer = scorer.suited_to(used)
        return cls(
            scorer,
            Baseline.of(genes, used, cohort.summary),
            match.gene_sets,
            match.members,
            scorer.learn(cohort),
            {**sizes.settings(), **used.settings, "reference_samples": used.n_samples},
            match.left_out_genes,
            match.left_out_sets,
        )

    def score(self, dataset: Dataset, n_threads: int | None, memory_gb: float) -> PathwayScores:
        dataset = self.baseline.resolved(dataset, self.settings.get("species"))
        places, n_sets = self.baseline.places(dataset), len(self.gene_sets)
        present, is_scored = self._present_sets(places, dataset)
        absent = self.baseline.absent(places)
        n_samples, width = dataset.n_samples, self.scorer.output_width(n_sets)
        require_memory(8 * n_samples * width, f"scoring {counted(n_samples, 'sample')}")
        out = Output.empty(self.scorer.method, (n_samples, n_sets))
        shares = np.empty((n_samples, 2))
        workers = workers_for(dataset.matrix, n_threads, memory_gb)
        for samples, (part, own_shares) in map_samples(
            partial(_scored, self.fitted, self.baseline, places, n_sets),
            dataset.matrix,
            dataset.columns,
            workers,
            sample_blocks(dataset.matrix, workers, width),
            "Scoring",
            width,
            self.fitted.favoured_samples,
        ):
            out.put(samples, part)
            shares[samples] = own_shares
        for matrix in out.matrices:
            matrix[:, ~is_scored] = np.nan
        self.fitted.finish(out, workers.n_threads)
        return PathwayScores(
            out.scores,
            self.baseline.judge(dataset.samples, shares),
            present,
            self.scorer.name,
            {**self.fitted.settings(), **self.settings},
            pd.concat([self.left_out_genes, absent], ignore_index=True),
            self.left_out_sets,
            dataset.left_out_samples,
            is_cells=dataset.holds_cells,
            p_values=out.p_values,
            embeddings=dataset.embeddings,
        )

    def _present_sets(
        self, places: NDArray[np.intp], dataset: Dataset
    ) -> tuple[GeneSets, NDArray[np.bool_]]:
        """Give the sets with the genes that new data has, and which have enough to be scored."""
        sets, is_present = self.gene_sets, places[self.baseline.used][self.members] >= 0
        if is_present.all():
            return sets, np.ones(len(sets), bool)
        offsets = np.r_[0, is_present.cumsum()][sets.offsets]
        present = sets.regrouped(list(sets), sets.vocabulary, sets.members[is_present], offsets)
        # On fewer, a score could not be compared with the cohort's.
        is_scored = present.sizes >= np.maximum(sets.sizes / 2, self.settings["min_size"])
        rule = "half of its genes in the reference, and min_size"
        if not is_scored.any():
            ours, ids = (
                sets.vocabulary[np.unique(sets.members)].tolist(),
                list(filter(None, dataset.gene_ids)),
            )
            finding = f"no set can be scored, as each needs {rule}"
            n_shared = len(np.unique(present.members))
            raise ValueError(explain_mismatch(finding, "sets have", ours, ids, {""}, n_shared)[0])
        if not is_scored.all():
            names = format_list(compress(sets, ~is_scored))
            warnings.warn(f"a set needs {rule}, so these have no score: {names}", stacklevel=4)
        return present, is_scored

    def walk(self, sample: Dataset, gene_set: str, memory_gb: float) -> Walk:
        if len(dropped := self.left_out_sets[self.left_out_sets["gene_set"] == gene_set]):
            raise KeyError(f"{gene_set!r} was left out: {dropped['reason'].iloc[0]}")
        if gene_set not in self.gene_sets:
            raise KeyError(
                f"{gene_set!r} is not among the sets scored: {format_list(self.gene_sets)}"
            )
        if sample.n_samples != 1:
            raise ValueError(f"a walk is of one sample, not {counted(sample.n_samples, 'sample')}")
        sample = self.baseline.resolved(sample, self.settings.get("species"))
        sample, number = sample.in_memory(), list(self.gene_sets).index(gene_set)
        block = Block(sample.matrix, sample.columns)
        _, values = next(self.baseline.aligned(block, self.baseline.places(sample), 1))
        genes, weights, ties = self.fitted.ranking(Block(values, np.arange(values.size)))
        members = self.members[self.sets.offsets[number] : self.sets.offsets[number + 1]]
        return Walk.of(
            pd.DataFrame({"gene_id": self.sets.gene_ids[genes], "value": values[0, genes]}),
            np.isin(genes, members),
            weights,
            ties,
            gene_set=gene_set,
            description=self.gene_sets.descriptions[gene_set],
            sample_id=sample.samples["sample_id"][0],
            method=self.scorer.name,
            score=float(self.score(sample, 1, memory_gb).scores[0, number]),
        )


def _scored(
    fitted: Fitted, baseline: Baseline, places: NDArray[np.intp], n_sets: int, block: Block
) -> tuple[Output, Values]:
    n_samples, is_absent = block.stored.shape[0], places[baseline.used] < 0
    out, shares = Output.empty(fitted.scorer.method, (n_samples, n_sets)), np.empty((n_samples, 2))
    for samples, values in baseline.aligned(block, places, fitted.favoured_samples):
        shares[samples] = baseline.shares(values)
        np.copyto(values, fitted.stand_ins, where=is_absent)
        fitted.score(Block(values, np.arange(len(is_absent))), out.rows(samples))
    return out, shares
