"""Made-up results, and ways to read a figure."""

from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from setwise import GeneSets, PathwayScores

AWKWARD = r"_a $\notmath{$ " + "VERY_LONG_NAME_" * 12


def scores_of(values, names=None, method="gsva", descriptions=None, **columns):
    values = np.asarray(values, dtype=float)
    names = names or [f"set{number}" for number in range(values.shape[1])]
    samples = pd.DataFrame({"sample_id": [f"s{n}" for n in range(len(values))], **columns})
    sets = GeneSets({name: ["gene"] for name in names}, descriptions)
    return PathwayScores(values, samples, sets, method, {})


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def table_of(p_values, effects=1.0, names=None, contrast="arm: drug minus placebo"):
    p_values = np.asarray(p_values, dtype=float)
    table = pd.DataFrame(
        {"effect": effects, "p_value": p_values, "adjusted_p_value": np.minimum(2 * p_values, 1)},
        names or [f"set{number}" for number in range(len(p_values))],
    )
    if contrast:
        table.attrs = {"contrast": contrast, "factor": "arm"}
    return table


def parts(figure, gid):
    return figure.findobj(lambda artist: artist.get_gid() == gid)


def texts(figure, gid):
    return [text.get_text().replace("\n", " ") for text in parts(figure, gid)]


def caption(figure):
    return " ".join(texts(figure, "caption"))


def pixel_under(figure, x_of, y_of):
    """The colour drawn where the column of one label meets the row of another."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    by_text = {text.get_text(): text for text in figure.texts}
    x, y = (by_text[name].get_window_extent().get_points().mean(axis=0) for name in (x_of, y_of))
    image = np.asarray(canvas.buffer_rgba())
    return image[len(image) - int(y[1]), int(x[0])] / 255


def assert_legible(figure, dpi=None):
    """Every text lies inside the canvas and touches no other."""
    figure.set_dpi(dpi or figure.dpi)
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    shown = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent(renderer)) for text in shown]
    assert boxes
    for text, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text
    for (first, a), (second, b) in combinations(boxes, 2):
        assert not a.padded(-0.25).overlaps(b.padded(-0.25)), (first, second)
