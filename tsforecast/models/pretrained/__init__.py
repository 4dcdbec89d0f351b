"""A small network that learnt to forecast from simulated series. `training/` in the repository makes its weights."""

from tsforecast.models.pretrained.model import Pretrained

__all__ = ["Pretrained"]
