from .glyphs import hog_glyphs as hog_glyphs
from .histograms import hog as hog
from .histograms import hog_batch as hog_batch
from .transformer import HOG as HOG
