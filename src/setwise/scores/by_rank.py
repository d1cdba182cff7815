"""What the methods share that need nothing but a sample's own ranking."""

from collections.abc import Iterator

from setwise.data.matching import MatchedSets
from setwise.data.summary import is_infinite, refuse_infinite
from setwise.engine.sample_blocks import Block
from setwise.scores.scorer import Learned, Scorer
from setwise.stats.ranks import Ranks


class RankScorer(Scorer):
    is_relative = False

    def adopt(self, sets: MatchedSets, learned: Learned) -> None:
        self._sets = sets

    def ranks(self, block: Block) -> Iterator[tuple[slice, Ranks]]:
        for samples, nonzeros in block.nonzeros():
            ranks = Ranks(nonzeros, len(block.columns))
            if is_infinite(ranks.values, ranks.values).any():
                genes = nonzeros.genes[is_infinite(nonzeros.values, nonzeros.values)]
                refuse_infinite(self._sets.gene_ids[sorted(set(genes))])
            yield samples, ranks
