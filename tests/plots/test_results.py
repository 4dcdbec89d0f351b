import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from samples import daily, monthly_panel

import tsforecast as tsf
from tsforecast.plots import style


@pytest.fixture(autouse=True)
def no_windows():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def backtest():
    return tsf.backtest(monthly_panel([60] * 8), 3, models=["drift", "mean"], refit="once")


@pytest.mark.parametrize(
    "times",
    [
        pd.RangeIndex(1990, 2020),
        pd.period_range("1500", periods=30, freq="Y"),
        pd.date_range("2024-03-30", periods=30, freq="h", tz="Europe/Paris"),
        pd.timedelta_range(0, periods=30, freq="min"),
    ],
    ids=lambda times: type(times).__name__,
)
def test_a_forecast_follows_its_history_on_any_time_axis(times):
    ax = tsf.forecast(pd.Series(np.arange(30.0), times), 3, model="drift").plot(history=5)
    ax.figure.draw_without_rendering()
    history, forecast = (line.get_xydata() for line in ax.lines)
    assert [*history[:, 1], *forecast[:3, 1]] == list(range(25, 33))
    assert forecast[0, 0] > history[-1, 0]
    assert pyplot.get_fignums() == [ax.figure.number]


@pytest.mark.parametrize("kind", ["forecasts", "step", "origin", "skill", "coverage", "folds"])
def test_plots_use_the_given_axes_and_change_no_setting(backtest, kind):
    before, ax = dict(matplotlib.rcParams.copy()), Figure().subplots()
    assert backtest.plot(kind, ax=ax) is ax and ax.has_data()
    assert dict(matplotlib.rcParams.copy()) == before and not pyplot.get_fignums()


@pytest.mark.parametrize("by", ["step", "origin"])
def test_error_curves_show_the_scores(backtest, by):
    for line in backtest.plot(by).lines:
        np.testing.assert_allclose(line.get_ydata(), backtest.scores(by).loc[line.get_label(), "mase"])


def test_a_panel_shows_a_few_series_or_the_chosen_one(backtest):
    assert len(backtest.plot().axes) == len(backtest.forecast().plot().axes) == 6
    drawn = backtest.plot(series="s7", model="mean").lines[1].get_ydata()
    tested = backtest.to_frame().query("unique_id == 's7' and model == 'mean'")
    np.testing.assert_allclose(drawn[~np.isnan(drawn)], tested["forecast"])
    with pytest.raises(ValueError, match="such as 's0'"):
        backtest.plot(series="s8")


def test_days_name_their_month():
    ax = tsf.forecast(pd.Series(np.arange(12.0), pd.date_range("2023-12-22", periods=12)), 3, model="drift").plot()
    ax.figure.draw_without_rendering()
    assert {"25 Dec", "01 Jan"} <= {label.get_text() for label in ax.get_xticklabels()}


def test_class_probabilities_stack_to_one():
    ax = tsf.forecast(daily(list("abcdefgh") * 10), 2, model="naive").plot()
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(2)


@pytest.mark.parametrize(("backend", "stays_open"), [("inline", False), ("qtagg", True)])
def test_a_figure_shown_as_a_cells_value_is_not_drawn_again(monkeypatch, backend, stays_open):
    figure, _ = style.panels(2)
    monkeypatch.setattr(pyplot, "get_backend", lambda: backend)
    with pytest.raises(NotImplementedError):  # which leaves the drawing to IPython
        figure._ipython_display_()
    assert pyplot.fignum_exists(figure.number) == stays_open


def test_users_text_is_drawn_as_it_is():
    ax = style.panel()
    ax.plot([1, 2], label=style.text("_$\\nonsense$"))
    style.legend(ax)
    ax.figure.draw_without_rendering()  # would fail on the unknown command if it were read as mathematics
    assert [words.get_text().strip() for words in ax.get_legend().texts] == [r"_\$\nonsense\$"]


@pytest.mark.parametrize("freq", ["D", "B", "h", "W", "MS"])
@pytest.mark.parametrize("steps", [2, 9, 33, 45])
def test_times_never_collide_on_a_narrow_plot(freq, steps):
    ax = Figure(figsize=(3.5, 2)).subplots()
    times = style.time_axis(style.panel(ax), pd.date_range("2023-12-27", periods=steps, freq=freq))
    ax.plot(times, np.arange(steps))
    ax.figure.draw_without_rendering()
    labels = [label for label in ax.get_xticklabels() if label.get_text()]
    edges = [label.get_window_extent().intervalx for label in labels]
    assert len(labels) >= 2 and (np.diff(np.ravel(edges)) > 0).all()
    assert freq == "h" or not any(":" in label.get_text() for label in labels)
