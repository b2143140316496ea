"""What every job's pictures share. A picture is a Pillow image, which notebooks show as it is."""

from lineament.pictures.canvas import (
    BAD,
    GOOD,
    PALETTE,
    colourise,
    label,
    montage,
    save_picture,
    to_picture,
)
from lineament.pictures.page import Page
from lineament.pictures.plots import new_figure, plot_curves, render_figure

__all__ = [
    "BAD",
    "GOOD",
    "PALETTE",
    "Page",
    "colourise",
    "label",
    "montage",
    "new_figure",
    "plot_curves",
    "render_figure",
    "save_picture",
    "to_picture",
]
