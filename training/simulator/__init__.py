"""Made-up series with the habits of real ones. They are all that the network is trained on.

Every number here is a prior: the chance of a behaviour, or the range of its size. Ranges are wide on purpose, since
the network has to work out from each history which values hold. Add kinds of real behaviour; never match a data set.
"""

from training.simulator.dice import Dice
from training.simulator.process import Setting
from training.simulator.series import Series, simulate

__all__ = ["Dice", "Series", "Setting", "simulate"]
