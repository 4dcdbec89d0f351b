"""The options that ask a forecast for a total, an extreme, a chance or sample paths, in place of its own table."""

from dataclasses import dataclass
from typing import Annotated, Any

from tsforecast.cli.options import given, option

ask = option("Questions (the table is then their answer)")


@dataclass
class Questions:
    total: Annotated[str | None, ask("STEPS|FREQ", "The sum of so many steps, or of each period such as MS.")] = None
    maximum: Annotated[str | None, ask("STEPS|FREQ", "The same for the highest value.")] = None
    minimum: Annotated[str | None, ask("STEPS|FREQ", "The same for the lowest value.")] = None
    above: Annotated[float | None, ask("NUMBER", "The chance of a value above this.")] = None
    below: Annotated[float | None, ask("NUMBER", "The chance of a value below this.")] = None
    sample: Annotated[int | None, ask("PATHS", "So many possible futures.")] = None
    seed: Annotated[int, ask("NUMBER", "The seed of --sample. By default 0.")] = 0
    explain: Annotated[bool, ask(" ", "Split each forecast into a base and each driver's part.", "--explain")] = False

    def __post_init__(self) -> None:
        if len(self._spans) > 1:
            raise ValueError("Pass only one of total=, maximum= and minimum=.")
        tables = [bool(self._levels), self.sample is not None, self.explain]
        if sum(tables) > 1:
            raise ValueError("Ask one question at a time: above= and below=, sample=, or explain=.")

    def answer(self, forecast: Any) -> tuple[Any, Any]:
        """The forecast that was asked about, and the table to deliver."""
        for operation, span in self._spans.items():
            forecast = getattr(forecast, operation)(**({"steps": int(span)} if span.isdecimal() else {"freq": span}))
        if self._levels:
            return forecast, forecast.probability(**self._levels)
        if self.sample is not None:
            return forecast, forecast.sample(self.sample, seed=self.seed)
        return forecast, forecast.explain() if self.explain else forecast.to_frame()

    @property
    def _spans(self) -> dict[str, str]:
        return given(total=self.total, maximum=self.maximum, minimum=self.minimum)

    @property
    def _levels(self) -> dict[str, float]:
        return given(above=self.above, below=self.below)
