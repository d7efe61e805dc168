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
API_JAR = BORA.parent / "bora-api.jar"
FLUX_CORE = STORM_HOME / "flux" / "flux-core.jar"


def java_tool(name: str) -> Path:
    """Such as java or javac: the one in JAVA_HOME if that is set, or else the one on the PATH."""
    return Path(os.environ["JAVA_HOME"], "bin", name) if os.environ.get("JAVA_HOME") else Path(name)
