"""Load saved models in a second process, which all tests share because it takes seconds to start."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import cloudpickle

import tsforecast as tsf
from tsforecast.data.saving.archive import read_archive
from tsforecast.models.saving.settings import SettingsDecoder
from tsforecast.models.saving.trust import Trust


def in_another_process(path, kind):
    """The forecast, notes and summary of a saved model of this class, and the settings that a refit would use."""
    if not kind.__module__.startswith("tsforecast."):  # a test's own class cannot be imported over there
        cloudpickle.register_pickle_by_value(sys.modules[kind.__module__])
    return _worker().submit(_load, path, cloudpickle.dumps(kind)).result()


@cache
def _worker():
    return ProcessPoolExecutor(1, get_context("spawn"))


def _load(path, kind):
    trusted, archive = [cloudpickle.loads(kind)], read_archive(path)
    model = tsf.load(path, trusted=trusted)
    result = model.predict()
    settings = SettingsDecoder(archive.arrays(), Trust(trusted)).decode(archive.document("recipe")["model"])
    return result.to_frame(), list(result.notes), model.summary(), repr(settings)
