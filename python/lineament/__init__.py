"""Computer vision that trains in seconds on a laptop CPU and shows why it answered as it did.

Points in an image have the centre of the top-left pixel at (0, 0). Boxes run along pixel edges,
so the box of a whole image is (0, 0, width, height).
"""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so that a program pays only for
# the jobs that it calls.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
