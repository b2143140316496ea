"""Learners for any table, in scikit-learn's style. They know nothing of images."""

import lazy_loader

# The names are listed in __init__.pyi, so that a job which needs one learner loads no other.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
