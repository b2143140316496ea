"""Learners for any table, in scikit-learn's style. They know nothing of images."""

from lineament.learn.svm import LinearSVM

__all__ = ["LinearSVM"]
