"""What the four methods refuse, and what they say about ids that do not match."""

import anndata
import numpy as np
import pytest
from scoring import every_method, ids, labelled, named_sets, normal_table

from setwise import combined_z_scores, gsva, plage, ssgsea

TABLE = normal_table()
VALUES, GENES = TABLE.to_numpy(), list(TABLE)
SETS = named_sets([[0, 3, 7], [1, 2, 4, 5, 9, 15]])


def with_value(value):
    values = VALUES.copy()
    values[2, 18] = value
    return values


# The arguments that replace good ones, and a word that the message must hold.
WRONG_TYPES = {
    "a path for data": ({"data": "counts.tsv"}, "data"),
    "text values": ({"data": VALUES.astype(str)}, "real numbers"),
    "complex values": ({"data": VALUES + 1j}, "real numbers"),
    "a text column": ({"data": TABLE.assign(g3="x")}, "g3"),
    "masked values": ({"data": np.ma.masked_less(VALUES, 0)}, "masked"),
    "masked rows": ({"data": list(np.ma.masked_less(VALUES, 0))}, "masked"),
    "masked gene ids": ({"gene_ids": np.ma.array(GENES)}, "masked"),
    "masked sample ids": ({"sample_ids": np.ma.array(list("abcdef"))}, "masked"),
    "a masked set": ({"gene_sets": {"a": np.ma.array(GENES[:3])}}, "masked"),
    "numbers for gene ids": ({"gene_ids": range(20)}, "strings"),
    "numbers in a set": ({"gene_sets": {"a": [1, 2]}}, "strings"),
    "a list for the sets": ({"gene_sets": [GENES]}, "mapping"),
    "a string for a set": ({"gene_sets": {"a": "g1"}}, "list"),
    "a fractional min_size": ({"min_size": 1.5}, "min_size"),
    "a flag for min_size": ({"min_size": True}, "min_size"),
    "text for max_size": ({"max_size": "9"}, "max_size"),
    "a fractional n_threads": ({"n_threads": 1.5}, "n_threads"),
    "a layer of an array": ({"layer": "counts"}, "layer"),
}
WRONG_VALUES = {
    "one dimension": ({"data": VALUES[0]}, "2-D"),
    "three dimensions": ({"data": VALUES[None]}, "2-D"),
    "no samples": ({"data": VALUES[:0]}, "empty"),
    "infinity": ({"data": with_value(np.inf)}, "infinite"),
    "minus infinity": ({"data": with_value(-np.inf)}, "infinite"),
    "no gene ids": ({"gene_ids": None}, "gene_ids"),
    "too few gene ids": ({"gene_ids": GENES[1:]}, "gene_ids"),
    "genes in rows": ({"data": VALUES.T}, "samples x genes"),
    "too few sample ids": ({"sample_ids": ["a"]}, "sample_ids"),
    "a repeated gene id": ({"gene_ids": [*GENES[:-1], "g6"]}, "g6"),
    "min_size of 0": ({"min_size": 0}, "min_size"),
    "max_size under min_size": ({"min_size": 4, "max_size": 3}, "max_size"),
    "no threads": ({"n_threads": 0}, "n_threads"),
    "no sets": ({"gene_sets": {}}, "set"),
    "no gene in common": ({"gene_sets": {"a": ["x1", "x2"]}}, "x1"),
    "no set large enough": ({"min_size": 7}, "7"),
    "no set small enough": ({"max_size": 2}, "2"),
}


@every_method
@pytest.mark.parametrize("fault", [*WRONG_TYPES, *WRONG_VALUES])
def test_bad_argument(method, fault):
    arguments, message = {**WRONG_TYPES, **WRONG_VALUES}[fault]
    with pytest.raises(TypeError if fault in WRONG_TYPES else ValueError, match=message):
        method(**{"data": VALUES, "gene_sets": SETS, "gene_ids": GENES, **arguments})


@pytest.mark.parametrize(
    ("method", "option", "value", "error"),
    [
        (gsva, "kernel", "Gaussian", ValueError),
        (gsva, "kernel", None, TypeError),
        (gsva, "score_type", "maxDiff", ValueError),
        (gsva, "min_samples_without_kernel", 0, ValueError),
        (gsva, "min_samples_without_kernel", 2.5, TypeError),
        (gsva, "exponent", -0.5, ValueError),
        (gsva, "exponent", np.nan, ValueError),
        (gsva, "exponent", "1", TypeError),
        (ssgsea, "exponent", -0.5, ValueError),
        (ssgsea, "exponent", np.inf, ValueError),
        (ssgsea, "normalize", "no", TypeError),
    ],
)
def test_bad_option_of_one_method(method, option, value, error):
    with pytest.raises(error, match=option):
        method(TABLE, SETS, **{option: value})


@pytest.mark.parametrize("method", [gsva, combined_z_scores, plage])
@pytest.mark.parametrize("n_samples", [1, 4])
def test_no_gene_varies(method, n_samples):
    with pytest.raises(ValueError, match=r"varies|vary"):
        method(labelled([VALUES[0]] * n_samples), SETS)


def test_plage_refuses_missing_values():
    with pytest.raises(ValueError, match="missing"):
        plage(with_value(np.nan), SETS, gene_ids=GENES)


def test_ssgsea_cannot_normalize_by_a_range_of_zero():
    with pytest.raises(ValueError, match="normalize"):
        ssgsea(TABLE[:1], {"only": GENES[:3]})


@every_method
@pytest.mark.parametrize("option", ["layer", "gene_ids"])
def test_anndata_lacks_what_is_named(method, option):
    with pytest.raises(KeyError, match="absent"):
        method(anndata.AnnData(TABLE), SETS, **{option: "absent"})


SYMBOLS = [f"ABC{number}" for number in range(1, 41)]
ENSEMBL = [f"ENSG{number:011}" for number in range(1, 41)]
MISMATCHES = {
    "case": (SYMBOLS, [symbol.capitalize() for symbol in SYMBOLS]),
    "Ensembl": (ENSEMBL, SYMBOLS),
    "Entrez": (SYMBOLS, [str(number) for number in range(7101, 7141)]),
    "version": ([f"{gene}.12" for gene in ENSEMBL], ENSEMBL),
}


@every_method
@pytest.mark.parametrize("cause", MISMATCHES)
@pytest.mark.parametrize("n_matching", [0, 1])
def test_a_mismatch_names_its_cause_and_ids_of_both_sides(method, cause, n_matching):
    in_data, in_sets = MISMATCHES[cause]
    sets = {"a": in_sets[:25], "b": in_sets[25:] + in_data[len(in_data) - n_matching :]}
    with pytest.raises(ValueError, match=cause) as caught:
        method(normal_table(6, 40).set_axis(in_data, axis=1), sets)
    for side in in_data, in_sets:
        assert any(repr(gene) in str(caught.value) for gene in side)


@every_method
def test_a_transposed_table_is_recognised(method):
    with pytest.raises(ValueError, match=r"transpose|\.T\b") as caught:
        method(TABLE.T, SETS)
    assert "'s0'" in str(caught.value)
    assert "'g0'" in str(caught.value)


@every_method
def test_a_low_match_without_a_cause_is_scored_with_a_warning(method):
    with pytest.warns(UserWarning, match="'g"):
        result = method(normal_table(6, 200), {"a": ids([0, 1, *range(1000, 1200)])})
    assert result.n_genes.tolist() == [2]


@every_method
@pytest.mark.filterwarnings("error")
def test_a_good_match_is_quiet(method):
    assert method(TABLE, {"a": [*GENES[:9], "absent"]}).n_genes.tolist() == [9]
