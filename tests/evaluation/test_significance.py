import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.stattools import acovf

from tsforecast.evaluation.significance import compare, diebold_mariano, holm, overlap, skill_interval


def equally_good(rng, origins, shared):
    """Two models' losses, where each run of `shared` origins meets the same shocks."""
    common, first, second = (
        np.convolve(rng.normal(size=origins + shared - 1), np.ones(shared), "valid") for _ in "abc"
    )
    return np.abs(common + first), np.abs(common + second)


def test_without_overlap_it_is_the_paired_t_test():
    loss, baseline = equally_good(np.random.default_rng(0), 12, 1)
    assert diebold_mariano(loss, baseline) == pytest.approx(stats.ttest_rel(loss, baseline, alternative="less").pvalue)


def test_with_overlap_it_is_the_statistic_of_harvey_leybourne_and_newbold():
    n, h = 60, 3
    lead = 0.3 + np.convolve(np.random.default_rng(1).normal(size=n + 5), np.ones(6), "valid")
    gamma = acovf(lead, nlag=h - 1)
    statistic = (
        lead.mean() / np.sqrt((gamma[0] + 2 * gamma[1:].sum()) / n) * np.sqrt((n + 1 - 2 * h + h * (h - 1) / n) / n)
    )
    assert diebold_mariano(20 - lead, np.full(n, 20), h) == pytest.approx(stats.t.sf(statistic, n / h - 1))


@pytest.mark.parametrize(("origins", "shared"), [(3, 1), (5, 1), (30, 1), (6, 2), (10, 2), (70, 14), (200, 14)])
def test_equally_good_models_rarely_win(origins, shared):
    rng = np.random.default_rng(2)
    assert np.mean([diebold_mariano(*equally_good(rng, origins, shared), shared) < 0.05 for _ in range(800)]) < 0.06


@pytest.mark.parametrize(("origins", "shared"), [(3, 1), (4, 1), (50, 2)])
def test_the_interval_covers_the_true_skill(origins, shared):
    rng = np.random.default_rng(3)
    pairs = (equally_good(rng, origins, shared) for _ in range(200))
    bounds = np.array([skill_interval(0.7 * loss, baseline, shared) for loss, baseline in pairs])
    assert 0.9 <= np.mean((bounds[:, 0] <= 0.3) & (bounds[:, 1] >= 0.3)) <= 0.99


def test_holm_matches_statsmodels():
    p_values = [0.04, 0.001, 0.6, 0.012, 0.011, 0.04, 0.7]
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(
    ("origins", "reach", "expected"), [([0], 9, 1), ([0, 7, 14], 7, 1), ([0, 7, 14], 8, 2), ([0, 1, 2, 50], 5, 3)]
)
def test_overlap(origins, reach, expected):
    assert overlap(np.array(origins), reach) == expected


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_compare_does_not_depend_on_units(scale):
    baseline = scale * np.array([4, 5, 3, 6, 4, 5.0])
    table = compare({"half": baseline / 2, "same": baseline * (1 - 1e-15), "base": baseline}, "base")
    np.testing.assert_allclose(table["skill"], [0.5, 0, 0], atol=1e-12)
    assert table["beats_baseline"].tolist() == [True, False, False]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 6))
def test_swapping_the_models_mirrors_the_p_value(seed, shared):
    first, second = equally_good(np.random.default_rng(seed), 5 * shared, shared)
    assert diebold_mariano(first, second, shared) + diebold_mariano(second, first, shared) == pytest.approx(1)


def test_too_few_origins_give_skill_but_no_test():
    row = compare({"good": np.ones(5), "base": np.arange(5) + 8}, "base", overlap=2).loc["good"]
    assert row["skill"] == pytest.approx(0.9)
    assert np.isnan(row["p_value"]) and not row["beats_baseline"]


def test_nothing_beats_a_perfect_baseline():
    table = compare({"worse": np.ones(6), "same": np.zeros(6), "base": np.zeros(6)}, "base")
    assert table["p_value"].tolist()[:2] == [1, 1]
