"""Set up a virtual environment in .venv, then run an example or the tests. Needs only Python 3.15 or later.

python run.py weather [FILE [COLUMN]]     also: stock, stores
python run.py test [pytest options]       with none, on all cores
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = Path(os.environ.get("TSFORECAST_VENV", ROOT / ".venv"))
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras):
    """Install the checkout, unless this pyproject.toml has been installed here with these extras already."""
    stamp, wanted = HOME / f"installed{extras}", str(ROOT).encode() + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {HOME}; the first time takes a minute or two.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(HOME, with_pip=True)
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]):
        sys.exit("The install failed; pip's message is above.")
    stamp.write_bytes(wanted)


def main(job="", *arguments):
    example = ROOT / "examples" / f"{job}.py"
    if sys.version_info < (3, 15) or not (job == "test" or example.is_file()):
        sys.exit(__doc__)
    if job == "test":
        install("[test]")
        # The tests run in a process for each core, and threads of their own would only fight over those.
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = [PYTHON, "-m", "pytest", *(arguments or ["--numprocesses=auto", "--dist=worksteal"])]
        return subprocess.call(command, cwd=ROOT, env=one_thread)
    install("")
    return subprocess.call([PYTHON, example, *arguments])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
