"""The simulated studies with a known answer, compared in Python and on the command line."""

import shlex

from command_line import read_tsv, setwise
from pandas.testing import assert_frame_equal
from reference_data import DATA

from setwise import compare

CASES = DATA / "cases"


def compared(name, folder, contrast=("group", "trt", "ctl"), values_file=None, **options):
    """Give Python's comparison and the command's outcome, having checked that they agree."""
    case = CASES / name
    values, sets = values_file or case / "values.tsv.gz", case / "sets.gmt.gz"
    flags = [
        word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", value)
    ]
    words = [values, "--sets", sets, "--samples", case / "samples.csv", "--contrast", *contrast]
    outcome = setwise(shlex.join(map(str, ["compare", *words, *flags, "-o", folder])))
    assert outcome.code == 0, outcome.err
    result = compare(values, sets, contrast, samples=case / "samples.csv", **options)
    numbers = result.table.select_dtypes("number")
    written = read_tsv(folder / "tests.tsv")[numbers.columns]
    assert_frame_equal(
        written, numbers, check_exact=True, check_index_type=False, check_dtype=False
    )
    assert all(note in outcome.err for note in result.notes)
    return result, outcome
