"""Class-data sharing for Storm's clients, which spend half of their short lives loading the same classes."""

import contextlib
import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.paths import BUILD, STORM_HOME, java_tool

ARCHIVES = BUILD / "cache" / "class-data"


@contextlib.contextmanager
def shared_classes(libraries: str) -> Iterator[str]:
    """Gives a JVM option for one client whose class path starts with that folder of Storm's home.

    The first such client lists the classes that it loads, and the later ones map an archive of those.
    """
    folder = (STORM_HOME / libraries).resolve()
    java = Path(shutil.which(java_tool("java")) or "java").resolve()
    identity = repr([(path, path.stat().st_mtime_ns) for path in (folder, java)])
    archive = ARCHIVES / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.jsa"
    if archive.exists():
        yield f"-XX:SharedArchiveFile={archive}"
        return
    ARCHIVES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ARCHIVES) as scratch:
        classes, unfinished = Path(scratch, "classes"), Path(scratch, "archive")
        yield f"-XX:DumpLoadedClassList={classes}"
        if classes.exists():  # the launcher may have refused its arguments
            dump = [
                "-Xshare:dump",
                f"-XX:SharedClassListFile={classes}",
                f"-XX:SharedArchiveFile={unfinished}",
            ]
            subprocess.run([java, *dump, "-cp", folder / "*"], capture_output=True, check=True)
            unfinished.replace(archive)
