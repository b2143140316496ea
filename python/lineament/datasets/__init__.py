"""Readers of the field's formats, and generators of synthetic sets."""

import lazy_loader

# The names are listed in __init__.pyi. Loading them lazily keeps one job from importing the others.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
