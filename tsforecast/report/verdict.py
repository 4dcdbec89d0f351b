"""A backtest in a few plain sentences."""

from typing import NamedTuple

from tsforecast.evaluation.significance import ALPHA
from tsforecast.page.text import number, p_number, percent, steps_text
from tsforecast.report.findings import Findings
from tsforecast.support.errors import count

_FEW_ORIGINS = 5  # below this, even a large lead often fails the test
_RANDOM_WALK = " (the random walk, in which the last value stays)"
# An interval that misses a quarter more often than promised, plus a point, is near enough to plan with.
_TOLERATED_MULTIPLE, _TOLERATED_POINTS = 1.25, 0.01
_SPARE_MULTIPLE = 0.5  # of the promised misses; with fewer, an interval is wider than it need be


class Verdict(NamedTuple):
    """`real` says that the best model's lead over the baseline is more than luck."""

    real: bool
    headline: str
    sentences: list[str]


def verdict(findings: Findings) -> Verdict:
    real = bool(findings.significance.loc[findings.winner, "beats_baseline"])
    headline, *sentences = _comparison(findings)
    return Verdict(real, headline, [*sentences, *_outlying(findings), *_bias(findings), *_intervals(findings)])


def _comparison(findings: Findings) -> list[str]:
    """The headline, and then the sentences on the best model and the baseline."""
    winner, rivals, origins = findings.winner, len(findings.ranking) - 1, findings.n_origins
    skill, p_value, real = findings.significance.loc[winner, ["skill", "p_value", "beats_baseline"]]
    baseline, error = f"the {findings.baseline} baseline", _typical_error(findings)
    explained = baseline + _RANDOM_WALK if _is_random_walk(findings) else baseline
    best_score = f"The best score goes to {winner}, which {error}."
    lead = f"Its {_measure(findings)} is {percent(skill)} lower than that of {explained}"
    test = "p < 0.001" if p_value < 0.001 else f"p = {p_number(p_value)}"
    if rivals > 1:
        test += f", allowing for {rivals} models tried"
    if not rivals:
        return [f"Only {baseline} was tested", f"T{explained[1:]} {error}.", "No other model was tested."]
    if not findings.testable:
        lead = f"It is {explained}" if winner == findings.baseline else lead
        spacing = " at this spacing" if findings.overlap > 1 else ""
        needs = f"it has {count(origins, 'origin')} and needs {findings.fewest * findings.overlap}{spacing}"
        undecided = f"{lead}, but the backtest cannot tell whether that is luck: {needs}."
        return ["Too few origins to tell which model is best", best_score, undecided]
    if winner == findings.baseline:
        others = "The other model does not beat" if rivals == 1 else f"None of the other {rivals} models beats"
        beaten = "this random walk, in which the last value stays," if _is_random_walk(findings) else "it"
        unbeaten = f"{others} {beaten} on {findings.measure.name}."
        return [f"Nothing beats {baseline}", f"Use {baseline}, which {error}.", unbeaten]
    if real:
        win = f"{lead}, a real win that luck is unlikely to explain ({test})."
        return [f"{winner} beats {baseline}", f"Use {winner}, which {error}.", win]
    headline, advice = f"No clear win over {baseline}", f"so {findings.baseline} may do just as well"
    objection = f"that could be luck ({test})"
    if p_value < ALPHA:
        objection = "it mostly shifts the baseline to one side, and its squared error is not clearly lower"
    elif origins < _FEW_ORIGINS * findings.overlap:
        advice = f"and {origins} origins are too few to settle it"
    if len(steadier := findings.significance.query("beats_baseline").index):
        headline = f"{winner} scores best, but only a runner-up clearly beats {baseline}"
        advice = f"while the smaller lead of {steadier[0]} is a real win, which makes it the safer choice"
    return [headline, best_score, f"{lead}, but {objection}, {advice}."]


def _is_random_walk(findings: Findings) -> bool:
    """Whether the baseline repeats the last value, whatever its label."""
    last, forecasts = findings.rows.last()[:, None], findings.outcome.forecasts[findings.baseline]["forecast"]
    return not findings.rows.classes and bool((forecasts == last).all())


def _measure(findings: Findings) -> str:
    if findings.rows.classes:
        return "error in probabilities (log loss)"
    return f"{'squared error' if findings.outcome.squared else 'error'} ({findings.measure.name})"


def _outlying(findings: Findings) -> list[str]:
    if not findings.n_outlying or len(findings.ranking) == 1:
        return []
    series = count(findings.n_outlying, "series")
    return [f"The errors of {series} dwarf the others', and were scaled down so as not to decide this."]


def _bias(findings: Findings) -> list[str]:
    if not findings.has_steady_bias():
        return []
    bias = findings.scores.loc[findings.winner, "bias"]
    extent = f"too {'high' if bias > 0 else 'low'}, by {number(abs(bias))} on average"
    return [f"The forecasts of {findings.winner} have a steady bias: they ran {extent}."]


def reach(findings: Findings) -> str:
    """How far ahead the forecasts look, such as "1 to 14 days"."""
    first, last = findings.steps[[0, -1]]
    ahead = steps_text(findings.rows.axis, last)
    return f"{first} to {ahead}" if first < last else ahead


def _typical_error(findings: Findings) -> str:
    scores, rows = findings.scores.loc[findings.winner], findings.rows
    where = f"{reach(findings)} ahead"
    if findings.n_scored > 1:
        where += f" across {count(findings.n_scored, 'series')}"
    if rows.classes:
        right, usual = map(percent, findings.scores["accuracy"][[findings.winner, findings.baseline]])
        against = "" if findings.winner == findings.baseline else f" (the baseline {usual})"
        return f"named the right {rows.target} {right} of the time{against}, {where}"
    return f"missed {rows.target} by {number(scores['mae'])} on average, {where}"


def _intervals(findings: Findings) -> list[str]:
    if not (levels := findings.levels):
        return []
    covered = {level: findings.scores.loc[findings.winner, f"coverage_{level:g}"] for level in levels}
    allowed = {level: 1 - level / 100 for level in levels}
    short = [level for level in levels if 1 - covered[level] > _TOLERATED_MULTIPLE * allowed[level] + _TOLERATED_POINTS]
    if not findings.testable:
        judgement = "from too few origins to judge them"
    elif any(map(findings.misses_too_often, short)):
        judgement = "so they are too narrow and understate the risk"
    elif short:
        judgement = "less than promised, though that could be chance"
    elif all(1 - covered[level] < _SPARE_MULTIPLE * allowed[level] for level in levels):
        judgement = "so they held, with room to spare"
    else:
        judgement = "so they held"
    promised = " and ".join(f"{level:g}%" for level in levels)
    got = " and ".join(map(percent, covered.values()))
    return [f"The {promised} intervals of {findings.winner} caught {got} of the actual values, {judgement}."]
