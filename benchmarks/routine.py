"""The size of a saved model, and the CPU time of each step of the routine: python -m benchmarks.routine [MODEL ...]"""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import tsforecast as tsf
from benchmarks import data
from tsforecast.models.names import as_model

_MONTHS, _HORIZON = 60, 12


def measure(name, n_series, path):
    """Seconds to fit, save, load, update with one more month, and predict."""
    table = data.panel(n_series, _MONTHS + 1, "MS")
    is_new = table.ds == table.ds.max()
    history, new_rows = table[~is_new], table[is_new]
    seconds = []

    def timed(step):
        start = time.process_time()
        result = step()
        seconds.append(time.process_time() - start)
        return result

    fitted = timed(lambda: as_model(name).fit(history, _HORIZON))
    timed(lambda: fitted.save(path))
    loaded = timed(lambda: tsf.load(path))
    timed(lambda: loaded.update(new_rows))
    assert not any(note.code == "refitted" for note in timed(loaded.predict).notes)
    return seconds


def main():
    print("| Model | Series | File | Fit | Save | Load | Update | Predict |\n|---|--:|--:|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.tsf")
        for name in sys.argv[1:] or ["auto", "ets"]:
            measure(name, 50, path)  # loads the compiled code
            for n_series, rounds in ((1, 5), (100_000, 1)):
                seconds = map(median, zip(*(measure(name, n_series, path) for _ in range(rounds)), strict=True))
                size = path.stat().st_size
                cells = [name, f"{n_series:,}", f"{size / 1e6:.0f} MB" if size > 1e6 else f"{size / 1e3:.0f} kB"]
                cells += [f"{one:.1f} s" if one >= 1 else f"{one * 1000:.0f} ms" for one in seconds]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
