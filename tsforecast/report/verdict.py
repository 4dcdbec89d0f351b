"""A backtest in two or three plain sentences."""

from typing import NamedTuple

from tsforecast.page.text import number, p_number, percent, steps_text
from tsforecast.report.findings import Findings
from tsforecast.support.errors import count

_FEW_ORIGINS = 5  # below this, even a large lead often fails the test


class Verdict(NamedTuple):
    """`real` says that the best model's lead over the baseline is more than luck."""

    real: bool
    headline: str
    sentences: list[str]


def verdict(findings: Findings) -> Verdict:
    winner, baseline, rivals = findings.winner, findings.baseline, len(findings.scores) - 1
    skill, p_value, real = findings.significance.loc[winner, ["skill", "p_value", "beats_baseline"]]
    error, origins = _typical_error(findings), findings.counted.sum()
    measure = f"error {'in probabilities ' if findings.rows.classes else ''}({findings.measure})"
    lead = f"Its {measure} is {percent(skill)} lower than that of the {baseline} baseline"
    tried = f", allowing for {rivals} models tried" if rivals > 1 else ""
    test = f"(p = {p_number(p_value)}{tried})".replace("= <", "<")
    if not rivals:
        headline = f"Only the {baseline} baseline was tested"
        sentences = [f"The {baseline} baseline {error}.", "No other model was tested."]
    elif not findings.testable:
        headline = "Too few origins to tell which model is best"
        lead = f"{lead}, but the" if winner != baseline else "It is the baseline, but the"
        sentences = [
            f"The best score goes to {winner}, which {error}.",
            f"{lead} backtest cannot tell whether that is luck: it has {count(origins, 'origin')} and "
            f"needs {findings.fewest * findings.overlap}{' at this spacing' if findings.overlap > 1 else ''}.",
        ]
    elif winner == baseline:
        headline = f"Nothing beats the {baseline} baseline"
        others = "The other model does not beat it" if rivals == 1 else f"None of the other {rivals} models beats it"
        sentences = [f"Use the {baseline} baseline, which {error}.", f"{others} on {findings.measure}."]
    elif real:
        headline = f"{winner} beats the {baseline} baseline"
        sentences = [f"Use {winner}, which {error}.", f"{lead}, a real win that luck is unlikely to explain {test}."]
    else:
        headline = f"No clear win over the {baseline} baseline"
        advice = f"so {baseline} may do just as well"
        if origins < _FEW_ORIGINS * findings.overlap:
            advice = f"and {origins} origins are too few to settle it"
        if len(steadier := findings.significance.query("beats_baseline").index):
            headline = f"{winner} scores best, but only a runner-up clearly beats the {baseline} baseline"
            advice = f"while the smaller lead of {steadier[0]} is a real win, which makes it the safer choice"
        sentences = [
            f"The best score goes to {winner}, which {error}.",
            f"{lead}, but that could be luck {test}, {advice}.",
        ]
    return Verdict(bool(real), headline, sentences + _intervals(findings))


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
    # Missing a quarter more often than promised, plus a point, is near enough to plan with.
    short = [level for level in levels if 1 - covered[level] > 1.25 * (1 - level / 100) + 0.01]
    if not findings.testable:
        judgement = "from too few origins to judge them"
    elif any(map(findings.misses_too_often, short)):
        judgement = "so they are too narrow and understate the risk"
    elif short:
        judgement = "less than promised, though that could be chance"
    elif all(1 - covered[level] < 0.5 * (1 - level / 100) for level in levels):
        judgement = "so they held, with room to spare"
    else:
        judgement = "so they held"
    promised, got = " and ".join(f"{level:g}%" for level in levels), " and ".join(map(percent, covered.values()))
    return [f"The {promised} intervals of {findings.winner} caught {got} of the actual values, {judgement}."]
