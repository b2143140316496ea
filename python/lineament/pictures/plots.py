"""Charts, through the `plot` extra."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from lineament._checks import import_extra


def new_figure(width: float = 6, height: float = 4.5) -> Any:
    """A matplotlib figure, in inches, that needs no display and leaves pyplot alone."""
    figure = import_extra("matplotlib.figure", "plot").Figure((width, height), layout="constrained")
    import_extra("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(figure)
    return figure


def render_figure(figure: Any) -> Image.Image:
    """A figure of `new_figure` as a picture."""
    figure.canvas.draw()
    return Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")


def plot_curves(
    curves: Mapping[str, tuple[ArrayLike, ArrayLike]], **axes_settings: object
) -> Image.Image:
    """Named (x, y) curves on one chart. Settings are matplotlib's, such as xlabel and ylim."""
    figure = new_figure()
    axes = figure.add_subplot(**axes_settings)
    lines = [axes.plot(x, y)[0] for x, y in curves.values()]
    for text in axes.legend(lines, list(curves)).get_texts():
        text.set_parse_math(False)  # a class name with dollar signs is no formula
    axes.grid(alpha=0.3)
    return render_figure(figure)
