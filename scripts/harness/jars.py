"""Compiles topologies against Apache Storm alone, as their authors would."""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

from harness.paths import STORM_HOME

# Storm's own jars trip two lints: their manifests name absent jars, and their classes absent annotations.
JAVAC_FLAGS = [
    "--release",
    "17",
    "-encoding",
    "UTF-8",
    "-proc:none",
    "-Xlint:all,-path,-classfile",
    "-Werror",
]


def build_jar(jar: Path, sources: Path, resources: Iterable[Path] = ()) -> Path:
    """Packs the Java files under `sources`, compiled, and `resources` in the folder that multilang uses."""
    javac = Path(os.environ["JAVA_HOME"], "bin", "javac") if os.environ.get("JAVA_HOME") else Path("javac")
    with tempfile.TemporaryDirectory() as classes, zipfile.ZipFile(jar, "w", zipfile.ZIP_DEFLATED) as archive:
        classpath = STORM_HOME / "lib-worker" / "*"
        subprocess.run(
            [javac, *JAVAC_FLAGS, "-cp", classpath, "-d", classes, *sorted(sources.rglob("*.java"))],
            check=True,
        )
        for compiled in sorted(Path(classes).rglob("*.class")):
            archive.write(compiled, compiled.relative_to(classes))
        for resource in resources:
            # Without permission bits, as the jar tool writes it.
            archive.writestr(f"resources/{resource.name}", resource.read_bytes())
    return jar


def _check_compilation(folders: Iterable[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for folder in folders:
            build_jar(Path(scratch, "lint.jar"), Path(folder))


if __name__ == "__main__":
    _check_compilation(sys.argv[1:])
