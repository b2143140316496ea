"""Learners for any table, in scikit-learn's style. They know nothing of images."""

from lineament.learn.genetic import GeneticSelector
from lineament.learn.irls import IRLSRegressor
from lineament.learn.svm import LinearSVM

__all__ = ["GeneticSelector", "IRLSRegressor", "LinearSVM"]
