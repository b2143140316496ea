"""Histograms of oriented gradients, and pictures of them."""

from lineament.features.glyphs import hog_glyphs
from lineament.features.histograms import hog, hog_batch
from lineament.features.transformer import HOG

__all__ = ["HOG", "hog", "hog_batch", "hog_glyphs"]
