"""Chronos, on tiny untrained networks in a folder. With TSFORECAST_HUB_TESTS=1, also on real weights from the hub."""

import os
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from conformance import Conformance
from pandas.testing import assert_frame_equal
from samples import daily, monthly_panel
lazy import chronos
lazy import torch
lazy import transformers

import tsforecast as tsf
from tsforecast.cli import main
from tsforecast.models import chronos as module

needs_the_extra = pytest.mark.skipif(not find_spec("chronos"), reason="needs tsforecast[chronos]")
needs_the_hub = pytest.mark.skipif(not os.environ.get("TSFORECAST_HUB_TESTS"), reason="downloads 500 MB of weights")
PROBABILITIES = [0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975]
COLUMNS = {"lower_80": 0.1, "forecast": 0.5, "upper_80": 0.9}
SMALL = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}


@pytest.fixture(scope="module")
def third(tmp_path_factory):
    """A folder with an untrained Chronos-3."""
    sizes = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 8)
    settings = sizes | {"context_length": 512, "quantiles": PROBABILITIES, "max_output_patches": 4}
    torch.manual_seed(0)
    network = chronos.Chronos3Model(chronos.Chronos3Config(chronos_config=settings, **SMALL))
    for weights in network.parameters():  # as initialised, its layers may be too weak to pass anything on
        torch.nn.init.normal_(weights, std=0.3)
    network.save_pretrained(folder := tmp_path_factory.mktemp("chronos-3"))
    return folder


def promoted_sales():
    """Sales that double on promotion days, whose last 8 rows are the future."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"ds": pd.date_range("2024-01-01", periods=128), "promotion": random.random(128) < 0.3})
    return table.assign(rain=random.normal(size=128), y=50 + 50 * table.promotion + random.normal(size=128))


def assert_the_packages_own(frame, checkpoint, table, **options):
    pipeline = chronos.BaseChronosPipeline.from_pretrained(checkpoint)
    names = {"id_column": "unique_id", "timestamp_column": "ds", "target": "y"}
    expected = pipeline.predict_df(table, prediction_length=8, quantile_levels=pipeline.quantiles, **names, **options)
    ordered = np.sort(expected[list(map(str, pipeline.quantiles))], axis=1)
    places = [pipeline.quantiles.index(probability) for probability in COLUMNS.values()]
    np.testing.assert_allclose(frame[list(COLUMNS)], ordered[:, places], rtol=1e-3)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(module, "find_spec", lambda _: None)
    with pytest.raises(ImportError, match=r"pip install 'tsforecast\[chronos\]'"):
        tsf.forecast([1, 2, 3], 1, model=tsf.Chronos())
    daily([1, 2, 3]).to_csv(tmp_path / "a.csv")
    assert main(["forecast", str(tmp_path / "a.csv"), "-h", "1", "-m", "chronos:My/Folder"]) == 1
    assert capsys.readouterr().err.startswith("Error: Chronos needs torch")


@needs_the_extra
class TestChronos3(Conformance):
    tolerance = 2e-4

    @pytest.fixture(autouse=True)
    def _model(self, third):
        self.model = tsf.Chronos(third)


@needs_the_extra
def test_chronos_3_gives_the_packages_own_quantiles_with_covariates(third):
    table = promoted_sales().assign(unique_id="a", promotion=lambda table: table.promotion.astype(float))
    past, future = table[:-8], table[-8:].drop(columns=["y", "rain"])
    result = tsf.forecast(past, 8, model=f"chronos:{third}", known="promotion", past="rain", future=future, floor=None)
    assert_the_packages_own(result.to_frame(), third, past, future_df=future, clip_nonnegative=False)


@needs_the_extra
def test_only_a_backtest_warns_of_public_training_data(third):
    model = tsf.Ensemble([tsf.Chronos(third), "naive"], "mean")
    backtest, forecast = tsf.backtest(monthly_panel(), 2, models=[model]), tsf.forecast(monthly_panel(), 2, model=model)
    assert [note.code for note in backtest.notes].count("trained_on_public_data") == 1
    assert "trained_on_public_data" not in [note.code for note in forecast.notes]


@needs_the_extra
def test_small_changes_at_a_large_level_survive_single_precision(third):
    changes = daily(np.random.default_rng(0).normal(size=40))
    near, far = (tsf.forecast(changes + level, 3, model=tsf.Chronos(third), floor=None) for level in (0, 1e9))
    np.testing.assert_allclose(far.to_frame().forecast - 1e9, near.to_frame().forecast, atol=1e-3)


@needs_the_extra
def test_context_limits_what_is_read(third):
    series = daily(np.random.default_rng(0).normal(size=90))
    limited = tsf.forecast(series, 3, model=tsf.Chronos(third, context=20))
    assert_frame_equal(limited.to_frame(), tsf.forecast(series[-20:], 3, model=tsf.Chronos(third)).to_frame())


@needs_the_extra
def test_a_gap_longer_than_the_context_is_forecast_across(third):
    data, model = monthly_panel()[:-12], tsf.Chronos(third, context=8)
    late = tsf.forecast(data, 2, model=model, start="shared").to_frame()
    own = tsf.forecast(data, 14, model=model, start="own").to_frame()
    assert_frame_equal(late.tail(2).reset_index(drop=True), own.tail(2).reset_index(drop=True), rtol=1e-4)


@needs_the_extra
def test_a_folder_without_a_chronos_model_is_named(tmp_path):
    with pytest.raises(ValueError, match=f"could not load '{tmp_path}'"):
        tsf.forecast([1, 2, 3], 1, model=tsf.Chronos(tmp_path))


@needs_the_extra
def test_the_first_chronos_draws_the_same_paths_whatever_is_beside_a_series(tmp_path):
    settings = {"tokenizer_class": "MeanScaleUniformBins", "tokenizer_kwargs": {"low_limit": -3, "high_limit": 3}}
    settings |= {"context_length": 64, "prediction_length": 8, "n_tokens": 64, "n_special_tokens": 2}
    settings |= {"pad_token_id": 0, "eos_token_id": 1, "use_eos_token": True, "model_type": "seq2seq"}
    settings |= {"num_samples": 20, "temperature": 1.0, "top_k": 50, "top_p": 1.0}
    config = transformers.T5Config(vocab_size=64, decoder_start_token_id=0, chronos_config=settings, **SMALL)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    data, model = monthly_panel(), tsf.Chronos(tmp_path)
    together, alone = (tsf.forecast(rows, 2, model=model).to_frame() for rows in (data, data[data.unique_id == "s2"]))
    assert_frame_equal(together.tail(2).reset_index(drop=True), alone)
    assert (alone.upper_95 > alone.lower_95).all()


@needs_the_hub
class TestBolt(Conformance):
    model = tsf.Chronos("amazon/chronos-bolt-tiny")
    tolerance = 2e-4


@needs_the_hub
@pytest.mark.parametrize("checkpoint", ["amazon/chronos-bolt-tiny", "amazon/chronos-2"])
def test_real_weights_give_the_packages_own_quantiles_and_beat_the_seasonal_naive(checkpoint):
    data = monthly_panel((120, 96))
    past = data[data.ds <= "2023-04-01"]
    frame, naive = (tsf.forecast(past, 8, model=m).to_frame() for m in (tsf.Chronos(checkpoint), "seasonal_naive"))
    assert_the_packages_own(frame, checkpoint, past)
    actual = data.y[data.ds > "2023-04-01"].to_numpy()
    assert (frame.forecast - actual).abs().mean() < (naive.forecast - actual).abs().mean()
    assert (frame.upper_95 > frame.upper_80).all()  # Bolt's own quantiles stop at 0.9


@needs_the_hub
def test_chronos_2_follows_a_known_covariate():
    table = promoted_sales()
    options = {"target": "y", "known": "promotion", "past": "rain", "future": table[-8:]}
    frame = tsf.forecast(table[:-8], 8, model=tsf.Chronos("amazon/chronos-2"), **options).to_frame()
    assert table.promotion[-8:].nunique() == 2
    np.testing.assert_allclose(frame.forecast, table.y[-8:], atol=5)
