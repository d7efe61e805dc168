"""Where scripts/setup puts things."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
BORA = Path(os.environ.get("BORA", BUILD / "bora")).resolve()
STORM_HOME = BUILD / "storm"
STORM = STORM_HOME / "bin" / "storm"
STORM_PY = STORM_HOME / "multilang" / "storm.py"
STORM_JS = STORM_HOME / "multilang" / "storm.js"
FLUX_CORE = STORM_HOME / "flux" / "flux-core.jar"
