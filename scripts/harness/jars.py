"""Compiles topologies against Apache Storm and the libraries that they bundle, as their authors would."""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.paths import API_JAR, BUILD, ROOT, STORM_HOME, java_tool

# Storm's own jars trip two lints: their manifests name absent jars, and their classes absent annotations.
JAVAC_FLAGS = [
    "--release",
    "17",
    "-encoding",
    "UTF-8",
    "-proc:none",
    "-Xlint:all,-path,-classfile",
    "-Werror",
    "-J-XX:TieredStopAtLevel=1",  # javac ends before the optimizing compiler could repay its work
    "-J-XX:+UseSerialGC",
]
API = STORM_HOME / "lib-worker"
LINTED_LIBRARIES = ["kafka-client", "redis", "kafka-broker"]
# What a bundling tool leaves out: each library's own manifest, signatures and module descriptor.
NOT_BUNDLED = re.compile(r"/$|module-info\.class$|^META-INF/(MANIFEST\.MF|[^/]+\.(SF|RSA|DSA|EC))$")


@functools.cache
def library(name: str) -> Path:
    """The folder of jars that scripts/fetch-libraries knows by this name, fetched if need be."""
    subprocess.run([ROOT / "scripts" / "fetch-libraries", name], check=True)
    return BUILD / "libraries" / name


def build_jar(
    jar: Path,
    sources: Path | Iterable[Path],
    resources: Iterable[Path] = (),
    libraries: Sequence[str] = (),
    api: Path = API,
) -> Path:
    """Packs the Java files that `sources` are or hold, compiled, with `resources` in the folder that
    multilang uses and the contents of the named `libraries`. `api` is a folder of Storm's jars."""
    if libraries:
        shutil.copyfile(_bundle(libraries), jar)
    with (
        tempfile.TemporaryDirectory() as classes,
        zipfile.ZipFile(jar, "a" if libraries else "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        _compile([sources] if isinstance(sources, Path) else sources, _jars_of(libraries), classes, api)
        for compiled in sorted(Path(classes).rglob("*.class")):
            archive.write(compiled, compiled.relative_to(classes))
        for resource in resources:
            # Without permission bits, as the jar tool writes it.
            archive.writestr(f"resources/{resource.name}", resource.read_bytes())
    return jar


def add_boras_api(jar: Path) -> Path:
    """`storm jar` does not bring it."""
    with zipfile.ZipFile(jar, "a") as archive, zipfile.ZipFile(API_JAR) as api:
        for name in api.namelist():
            if name.endswith(".class"):
                archive.writestr(name, api.read(name))
    return jar


def _jars_of(libraries: Iterable[str]) -> list[Path]:
    """Less the logging API, which the worker provides."""
    jars = (jar for name in libraries for jar in sorted(library(name).glob("*.jar")))
    return [jar for jar in jars if not jar.name.startswith("slf4j-api")]


def _compile(sources: Iterable[Path], jars: Iterable[Path], classes: str, api: Path = API) -> None:
    files = [file for path in sources for file in (sorted(path.rglob("*.java")) if path.is_dir() else [path])]
    classpath = os.pathsep.join(map(str, [api / "*", API_JAR, *jars]))
    subprocess.run([java_tool("javac"), *JAVAC_FLAGS, "-cp", classpath, "-d", classes, *files], check=True)


def _bundle(libraries: Sequence[str]) -> Path:
    """The libraries' contents in one archive, kept for the next time. Of two namesakes, the first stays."""
    jars = _jars_of(libraries)
    bundle = BUILD / "libraries" / f"{'+'.join(libraries)}.zip"
    if bundle.exists() and all(jar.stat().st_ctime < bundle.stat().st_mtime for jar in jars):
        return bundle
    unfinished = bundle.with_suffix(f".{os.getpid()}")
    with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for jar in jars:
            taken = set(archive.namelist())
            with zipfile.ZipFile(jar) as source:
                for name in source.namelist():
                    if name not in taken and not NOT_BUNDLED.search(name):
                        archive.writestr(name, source.read(name))
    return unfinished.replace(bundle)


def _check_compilation(folders: Iterable[str]) -> None:
    server = sorted((STORM_HOME / "lib").glob("storm-server-*.jar"))  # for the harness's own DRPC server
    for folder in folders:
        with tempfile.TemporaryDirectory() as classes:
            _compile(map(Path, folder.split(os.pathsep)), [*_jars_of(LINTED_LIBRARIES), *server], classes)


if __name__ == "__main__":
    _check_compilation(sys.argv[1:])
