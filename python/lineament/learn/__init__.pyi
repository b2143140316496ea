from .genetic import GeneticSelector as GeneticSelector
from .irls import IRLSRegressor as IRLSRegressor
from .svm import LinearSVM as LinearSVM
