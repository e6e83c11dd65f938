"""NannyML's own environment: it needs an older pandas than ours."""

import subprocess
import sys
from pathlib import Path

_FOLDER = Path.home() / ".cache" / "scorewatch-benchmarks" / "nannyml"
_PACKAGES = ["nannyml>=0.13,<0.14", "statsmodels", "pandas<3", "adbc-driver-postgresql", "pyarrow"]


def nannyml_python() -> Path:
    """Installs it on the first call. Run it with NML_DISABLE_USAGE_LOGGING=1."""
    python, ready = _FOLDER / "bin" / "python", _FOLDER / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", _FOLDER], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *_PACKAGES], check=True, stdout=sys.stderr)
        ready.touch()
    return python
