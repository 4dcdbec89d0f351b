"""Files that an earlier release wrote still open, whole. If one fails here, mend the code and leave the file alone."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator
from version_1 import CASES, CHRONOS, COLUMNS, EVERY_OPTION, EXPECTED, FOLDER, VALUES

import tsforecast as tsf
from tsforecast.cli import main
from tsforecast.data.saving.archive import read_archive
from tsforecast.data.saving.values import Decoder
from tsforecast.data.tables.columns import DataOptions
from tsforecast.models.saving import state
from tsforecast.models.saving.settings import SettingsDecoder
from tsforecast.models.saving.trust import Trust


@pytest.mark.parametrize("name", CASES)
def test_a_later_release_refits_it_as_from_the_original_arguments(name, monkeypatch):
    monkeypatch.setattr(state, "package_digest", lambda: "a later release")
    case, result = CASES[name], tsf.load(FOLDER / f"{name}.tsf").predict()
    assert "refitted" in [note.code for note in result.notes]
    assert_frame_equal(result.to_frame(), case.fit().predict().to_frame(), rtol=1e-9)
    if case.tolerance:
        expected = json.loads(EXPECTED.read_text())[name]
        np.testing.assert_allclose(result.to_frame()["forecast"], expected, rtol=case.tolerance)


def test_a_model_from_the_shell_still_knows_how_its_files_are_spelled(tmp_path, capsys):
    (file := tmp_path / "february.csv").write_text("date;units\n01/02/2024;1,250\n")
    assert main(["predict", str(FOLDER / "from-the-shell.tsf"), str(file), "--refit"]) == 0
    assert capsys.readouterr().out.split() == ["date,forecast", "2024-02-02,1.25"]


def test_every_tag_keeps_its_meaning():
    archive = read_archive(FOLDER / "values.zip")
    table, values = Decoder(archive.arrays()).decode(archive.document("values"))
    assert_frame_equal(table, pd.DataFrame(COLUMNS), check_exact=True)
    assert repr(values) == repr(VALUES)


def test_the_settings_of_chronos_are_read_without_the_extra():
    archive = read_archive(FOLDER / "chronos.tsf")
    model = SettingsDecoder(archive.arrays(), Trust()).decode_all(archive.document("recipe"))["model"]
    assert (type(model), model.get_params()) == (tsf.Chronos, CHRONOS.model.get_params())


def test_every_model_and_option_is_in_some_file():
    """If not, add a case to tests/version_1.py and run that."""
    recipes = json.dumps([read_archive(path).document("recipe") for path in FOLDER.glob("*.tsf")])
    kinds = {name: getattr(tsf, name) for name in tsf.__all__ if name[0].isupper()}
    models = {name for name, kind in kinds.items() if issubclass(kind, BaseEstimator)} - {"Forecaster", "Wrapper"}
    assert models - set(re.findall(r'{"model": \["(\w+)"', recipes)) == set()
    assert DataOptions.__annotations__.keys() - EVERY_OPTION.keys() == {"aggregate"}  # which has a case of its own
