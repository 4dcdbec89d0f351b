"""Writes docs/api.md from the docstrings: python docs/api.py"""

import inspect
from pathlib import Path

import tsforecast as tsf
from tsforecast.data.tables.columns import DataOptions

PAGE = Path(__file__).with_suffix(".md")
# Public to the package's own layers, not to users.
INTERNAL = {"adopt", "fit_dataset", "features", "period_for", "get_feature_names_out"}


def signature(name, thing):
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values() if p.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def entry(title, thing, depth):
    return f"{'#' * depth} `{title}`\n\n" + (f"```text\n{inspect.getdoc(thing)}\n```\n" if thing.__doc__ else "")


def methods(kind):
    inherited = dir(tsf.Forecaster.__base__) if issubclass(kind, tsf.Forecaster) else ()
    own = {name: member for name, member in vars(kind).items() if inspect.isfunction(member) and member.__doc__}
    return {name: own[name] for name in own if not name.startswith("_") and name not in {*INTERNAL, *inherited}}


def sections():
    yield "# API reference\n\nDrawn from the docstrings by `python docs/api.py`.\n"
    yield ", ".join(f"`{name}`" for name in tsf.__all__) + "\n"
    yield entry("**options", DataOptions, 2)
    for name in sorted(tsf.__all__, key=lambda name: (name[0].isupper(), name)):
        thing = getattr(tsf, name)
        if inspect.ismodule(thing):
            yield entry(name, thing, 2)
            members = {member: getattr(thing, member) for member in thing.__all__}
        else:
            is_result = name in ("Backtest", "DataError", "Decomposition", "Forecast")
            yield entry(name if is_result else signature(name, thing), thing, 2)
            members = methods(thing) if inspect.isclass(thing) else {}
        for key, member in members.items():
            yield entry(signature(f"{name}.{key}", member) if inspect.isfunction(member) else key, member, 3)
            if inspect.isclass(member):
                yield from (entry(signature(f"{key}.{m}", f), f, 3) for m, f in methods(member).items())


def page():
    return "\n".join(sections())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
