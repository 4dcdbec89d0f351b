"""Why a model works, or does not. Each function returns a `Diagnosis`: a table and a plot.

Each takes a fitted model alone, or any model with data and the options of `tsforecast.forecast` for reading it.
"""

from tsforecast.diagnose.curves import learning_curve, validation_curve
from tsforecast.diagnose.permutation import importance
from tsforecast.diagnose.result import Diagnosis
from tsforecast.diagnose.whiteness import residuals

__all__ = ["Diagnosis", "importance", "learning_curve", "residuals", "validation_curve"]
