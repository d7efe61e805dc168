"""Builds C components against libbora, and describes topologies of them."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.paths import BUILD, ROOT

INCLUDE = ROOT / "multilang" / "include"
ARCHIVE = BUILD / "libbora.a"
FLAGS = ["-O2", "-g", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}"]
WRAPPERS = "org.apache.storm.flux.wrappers"

Vertex = dict[str, object]


def build_components(source: Path, folder: Path, flags: Sequence[str] = ()) -> Path:
    """Returns the program, which is named after the source. The library beside it adds .so to that."""
    folder.mkdir(parents=True, exist_ok=True)
    program, compiled = folder / source.stem, folder / f"{source.stem}.o"
    compiler = "c++" if source.suffix == ".cc" else "cc"
    subprocess.run([compiler, *FLAGS, *flags, "-fPIC", "-c", "-o", compiled, source], check=True)
    subprocess.run([compiler, "-o", program, compiled, ARCHIVE], check=True)
    subprocess.run(
        [compiler, "-shared", "-Wl,-Bsymbolic", "-o", f"{program}.so", compiled, ARCHIVE], check=True
    )
    compiled.unlink()
    return program


def vertex(
    name: str,
    command: Sequence[str | Path],
    streams: Mapping[str, Sequence[str]] | Sequence[str] = (),
    parallelism: int = 1,
) -> Vertex:
    """`streams` has each one's fields, or just those of the default stream."""
    by_id = streams if isinstance(streams, Mapping) else {"default": streams} if streams else {}
    return {
        "id": name,
        "constructorArgs": [list(map(str, command))],
        "configMethods": [{"name": "setNamedStream", "args": list(stream)} for stream in by_id.items()],
        "parallelism": parallelism,
    }


def edge(source: str, target: str, grouping: str = "SHUFFLE", *keys: str, stream: str = "default") -> Vertex:
    details: Vertex = {"type": grouping, "streamId": stream}
    return {"from": source, "to": target, "grouping": details | ({"args": keys} if keys else {})}


def write_topology(
    path: Path,
    spouts: Sequence[Vertex],
    bolts: Sequence[Vertex],
    edges: Sequence[Vertex],
    conf: Mapping[str, object] | None = None,
) -> Path:
    """A Flux file, whose topology is named after it."""
    flux = {
        "config": dict(conf or {}),
        "spouts": [{"className": f"{WRAPPERS}.spouts.FluxShellSpout", **spout} for spout in spouts],
        "bolts": [{"className": f"{WRAPPERS}.bolts.FluxShellBolt", **bolt} for bolt in bolts],
        "streams": edges,
    }
    path.write_text(json.dumps(flux, ensure_ascii=False), encoding="utf-8")
    return path
