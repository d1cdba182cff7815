"""A small result of each kind, with names that would break a careless page."""

import json
import re
import subprocess
from dataclasses import replace
from functools import cache
from html import unescape

import numpy as np
import pandas as pd
import pytest
from experiment import CONTRAST, SAMPLES, SETS, simulated_counts

import setwise
from setwise.report.html.write import report_content

ODD = """</script><!-- <img src=x onerror="alert('é')"> &amp; {{ 1 }}"""
ODD_SETS = {ODD if name == "down" else name: genes for name, genes in SETS.items()}


@cache
def scores(seed=0):
    ids = {"ctl1": f"ctl1 {ODD}"}
    cube = setwise.Cube.from_bulk(simulated_counts(seed).rename(ids), SAMPLES.rename(ids))
    return setwise.gsva(cube, {**ODD_SETS, "unmatched": ["nothing"]})


def contrast_table(contrast=CONTRAST, seed=0):
    return setwise.fit_linear_model(scores(seed), "~ kind").test(contrast)


@cache
def pipelines():
    return setwise.gsepd_pairs(simulated_counts(), ODD_SETS, "kind", samples=SAMPLES)


@cache
def classified():
    """A model, new samples of which the first has no values, and their labels."""
    pytest.importorskip("xgboost")
    labels = pd.Series(["hot", ODD, "cold"] * 30, [f"p{number}" for number in range(90)])
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 12)), labels.index)
    values = values.add_prefix("g")
    values.loc[labels == "hot", :"g3"] += 2
    values.loc[labels == "cold", "g8":] += 2
    model = setwise.SubtypeClassifier(n_submodels=3, n_copies=1, max_rounds=20, n_threads=1)
    model.fit(values[:60], labels[:60])
    values.loc["p60"] = np.nan
    return model, values[60:], labels[60:]


def given_scores(values, method="gsva", genes_per_set=3, **annotations):
    """Wrap samples x sets, with no scoring."""
    n_samples, n_sets = values.shape
    sets = {
        f"GO:{number:07}": [f"GENE{(37 * number + n) % 20_000}" for n in range(genes_per_set)]
        for number in range(n_sets)
    }
    descriptions = {name: f"regulation of the process with the number {name[3:]}" for name in sets}
    samples = pd.DataFrame({"sample_id": [f"s{n}" for n in range(n_samples)], **annotations})
    return setwise.PathwayScores(values, samples, setwise.GeneSets(sets, descriptions), method, {})


def cells():
    """Three types. The sets 0 and 3 mark B, 1 marks NK and has wide scores, and none marks T."""
    random = np.random.default_rng(0)
    kinds, values = np.array(["B", "NK", "T"] * 100), random.normal(size=(300, 8))
    values[kinds == "B", 0] += 4
    values[kinds == "B", 3] += 2
    values[kinds == "NK", 1] += 3
    values[:, 1] *= 50
    scored = given_scores(values, "module_scores", arm=["x", "y"] * 150, cell_type=kinds)
    embeddings = {"proteins": np.full((300, 2), 7.654), "X_umap": random.normal(size=(300, 2))}
    return replace(scored, is_cells=True, embeddings=embeddings)


def check_printed(path, numbers):
    """The PDF has these numbers whole and in order, no control and no empty page."""
    text = subprocess.check_output(["pdftotext", "-raw", path, "-"], text=True)
    words = iter(text.split())
    assert numbers and [word for word in " ".join(numbers).split() if word not in words] == []
    assert all(len(sheet.split()) > 5 for sheet in text.split("\f")[:-1])
    assert not re.search("Save|Copy|Search|Previous|Point at", text)


class Page:
    """A report's source, its prose, and the data of its views."""

    def __init__(self, result, **options):
        self.source = b"".join(report_content(result, **options)).decode()
        self.views = json.loads(re.search(r'id="data">(.*?)</script>', self.source)[1])
        self.view = self.views[0]
        body = self.source[self.source.index("<body>") : self.source.index("<dialog")]
        self.text = " ".join(unescape(re.sub(r"<[^>]*>", "", body)).split())

    def table(self, number=0):
        columns = self.views[number]["table"]["columns"]
        table = pd.DataFrame({column["label"]: column["values"] for column in columns})
        return table.set_index(columns[0]["label"])
