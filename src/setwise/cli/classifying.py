"""The work of `setwise train` and `setwise predict`."""

import unicodedata
import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd

import setwise
from setwise.cli.display import listening, print_result
from setwise.cli.outputs import STANDARD_OUTPUT, Page
from setwise.cli.subtype_inputs import Sources, Table, tally
from setwise.io.archive import check_archive_name
from setwise.io.atomic import Content, check_outputs, write_atomically
from setwise.io.result_formats import check_table_name, table_content
from setwise.io.results import table_lines
from setwise.messages import counted, format_list, note
from setwise.subtypes.model import Model
from setwise.subtypes.model_file import load_model, load_trained

# With fewer, no submodel has a sample of the class left out to stop and calibrate on.
_FEWEST_TO_LEARN = 4


def train_and_save(sources: Sources, label: str, settings: Mapping[str, Any], output: str) -> None:
    if output in STANDARD_OUTPUT:
        raise ValueError("a model needs a file; name it, say, model.json.gz")
    check_archive_name(output)
    check_outputs([output], sources.paths)
    trained_model(sources.read().labelled(label), label, settings).save(output)
    note(f"wrote {output}")


def training_labels(data: Table, label: str) -> pd.Series:
    labels = data.column(label)
    sizes = labels.value_counts()
    if (is_rare := sizes < _FEWEST_TO_LEARN).mean() > 0.5 and len(sizes) > len(labels) / 3:
        raise ValueError(
            f"the column {label!r} has {counted(len(sizes), 'value')} in "
            f"{counted(len(labels), 'sample')}; training needs several samples of each subtype"
        )
    plain = sizes.index.map(lambda name: unicodedata.normalize("NFKC", name).casefold().strip(". "))
    if len(alike := sizes.index[plain.duplicated(keep=False)]):
        warnings.warn(
            f"these labels look alike, but count as distinct: {format_list(alike)}", stacklevel=2
        )
    if is_rare.any():
        warnings.warn(
            f"fewer than {_FEWEST_TO_LEARN} samples are too few to learn "
            f"{format_list(sizes.index[is_rare])}",
            stacklevel=2,
        )
    return labels


def trained_model(
    data: Table, label: str, settings: Mapping[str, Any]
) -> "setwise.SubtypeClassifier":
    labels = training_labels(data, label)
    model = setwise.SubtypeClassifier(data.gene_sets, **settings).fit(data.values, labels)
    note(
        f"trained on {counted(len(model.panel_), 'gene')} in {counted(len(labels), 'sample')} "
        f"({tally(labels)})"
    )
    return model


def loaded_model(path: str, settings: Mapping[str, Any]) -> "setwise.SubtypeClassifier":
    return load_model(path).set_params(**settings)


def called(model: "Model | setwise.SubtypeClassifier", values: pd.DataFrame) -> pd.DataFrame:
    calls = model.calls(values)
    describe_calls(calls)
    return calls


def describe_calls(calls: pd.DataFrame) -> None:
    """Say what was called, and what was not. To call no sample at all is an error."""
    refused = calls["reason"][calls["call"].isna()]
    if len(refused):
        example = f"{refused.index[0]!r} has none because {refused.iloc[0]}"
        if len(refused) == len(calls):
            raise ValueError(f"no sample can be called: {example}")
        warnings.warn(f"no call for {counted(len(refused), 'sample')}: {example}", stacklevel=2)
    note(f"called {counted(len(calls) - len(refused), 'sample')} ({tally(calls['call'])})")
    if most_missing := calls["share_missing"].max():
        note(f"samples lack up to {most_missing:.0%} of the model's genes")
    if len(unusual := calls.index[calls["is_unusual"]]):
        note(f"unlike the training samples, so less sure: {format_list(unusual)}")


def explained(
    model: "Model | setwise.SubtypeClassifier", values: pd.DataFrame, sample: str
) -> pd.DataFrame:
    if sample not in values.index:
        raise ValueError(f"there is no sample {sample!r}; the data has {format_list(values.index)}")
    table = model.explain(values.loc[[sample]])
    note(
        f"{sample} is called {table.attrs['call']}; a weight is what a feature adds to the "
        f"log-odds against {table.attrs['against']}"
    )
    return table


def predict_and_write(
    sources: Sources,
    model_path: str,
    settings: Mapping[str, Any],
    sample: str | None,
    output: str,
    report: str | None,
) -> None:
    """Write the calls or, for a `sample`, the pairs that decided its call."""
    page, is_printed = Page(report, sources.files), output in STANDARD_OUTPUT
    if not is_printed:
        check_table_name(output)
        check_outputs([output], sources.paths)
    with listening(page.messages.append):
        # Only a report, which lists the settings of training, waits for scikit-learn.
        model = (
            loaded_model(model_path, settings) if report else load_trained(model_path, **settings)
        )
        values = sources.read(model.panel if isinstance(model, Model) else model.panel_).values
        table = called(model, values) if sample is None else explained(model, values, sample)
    files: dict[Any, Content] = (
        {} if is_printed else {output: table_content(output, table.reset_index())}
    )
    files |= page.files(model, values=values if sample is None else values.loc[[sample]])
    write_atomically(files)
    if files:
        note(f"wrote {format_list(files)}")
    if is_printed:
        print_result(table_lines(table.reset_index()))
