"""Which method "auto" takes, and that no sign is dropped in silence."""

import numpy as np
import pandas as pd
import pytest
from cells import SETS, simulated_cells
from command_line import read_tsv, setwise
from numpy.testing import assert_array_equal

import setwise as library
from setwise.scores.method_table import METHODS

VALUES = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (12, 200))).add_prefix("G")
UP, DOWN = list(VALUES.columns[:10]), list(VALUES.columns[10:30])
SIGNED = {"set": UP + [f"{gene}-" for gene in DOWN]}
WEIGHTED = {"set": dict.fromkeys(UP, 2.0) | dict.fromkeys(DOWN, -0.5)}
UNSIGNED = [name for name, method in METHODS.items() if not method.uses_weights]


@pytest.mark.parametrize(
    ("sets", "method"),
    [
        ({"set": UP}, "gsva"),
        ({"set": dict.fromkeys(UP, 1.0)}, "gsva"),
        ({"set": [*UP, "UNKNOWN-"]}, "gsva"),
        (SIGNED, "singscore"),
        (WEIGHTED, "ulm"),
    ],
)
def test_bulk(sets, method):
    expected = getattr(library, method)(VALUES, sets).scores
    assert_array_equal(library.score(VALUES, sets).scores, expected)


def test_cells_get_module_scores_with_p_values(tmp_path):
    simulated_cells().write_h5ad(tmp_path / "cells.h5ad")
    library.write_gmt(SETS, tmp_path / "sets.gmt")
    command = f"score {tmp_path}/cells.h5ad --sets {tmp_path}/sets.gmt"
    outcome = setwise(f"{command} --p-values {tmp_path}/p.tsv")
    expected = library.module_scores(simulated_cells(), SETS, gene_ids="symbol", values="log_cp10k")
    assert_array_equal(outcome.scores.T, expected.scores)
    assert_array_equal(read_tsv(tmp_path / "p.tsv").T, expected.p_values)
    assert "a panel or only the variable genes" in outcome.err
    assert "by gsva" in setwise(f"{command} --kernel none").err
    assert "no p-values" in setwise(f"{command} --method ucell --p-values {tmp_path}/q.tsv").error


@pytest.mark.parametrize("sets", [SIGNED, WEIGHTED])
@pytest.mark.parametrize("method", UNSIGNED)
def test_a_method_without_signs_refuses_them_unless_told(method, sets):
    score = getattr(library, method)
    with pytest.raises(ValueError, match=r"down genes.*ulm.*ignore_signs"):
        score(VALUES, sets)
    expected = score(VALUES, {"set": UP + DOWN}).scores
    assert_array_equal(score(VALUES, sets, ignore_signs=True).scores, expected)
    assert_array_equal(library.score(VALUES, sets, method, ignore_signs=True).scores, expected)


@pytest.mark.parametrize("sets", [SIGNED, WEIGHTED])
@pytest.mark.parametrize("method", sorted(METHODS.keys() - UNSIGNED))
def test_a_method_with_signs_falls_as_down_genes_rise(method, sets):
    values = VALUES.copy()
    values.iloc[:, :10] += 1.5
    values.iloc[:6, 10:30] += 1
    options = {"max_rank": 200} if method == "ucell" else {}
    scores = library.score(values, sets, method, **options).scores[:, 0]
    assert scores[:6].mean() < scores[6:].mean()


def test_unused_weights_and_signs_are_said():
    assert "not used by GSVA" in repr(library.score(VALUES, {"set": dict.fromkeys(UP, 1.0)}))
    classes = {"classes": ["a", "b"] * 6, "reference": "a", "test": "b"}
    assert len(library.project(VALUES, SIGNED, **classes).gene_sets["set"]) == 30


def test_ucell_leaves_out_a_set_that_lists_more_genes_than_it_ranks():
    sets = {"long": [*UP, *(f"absent{number}" for number in range(50))], "short": DOWN}
    result = library.ucell(VALUES, sets, max_rank=40)
    assert (list(result.gene_sets), np.isfinite(result.scores).all()) == (["short"], True)
    assert result.left_out_sets["reason"].tolist() == ["it lists more genes than max_rank, 40"]
    assert len(library.ucell(VALUES, sets, max_rank=40, absent_genes="skip").gene_sets) == 2
