"""What every job's pictures share. A picture is a Pillow image, which notebooks show as it is."""

import lazy_loader

# The names are listed in __init__.pyi, so that a program that draws nothing does not load them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
