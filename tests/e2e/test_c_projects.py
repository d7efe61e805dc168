"""The SDK as a newcomer meets it: `bora new`, an installation, the examples and the manual."""

import json
import os
import re
import shutil
import subprocess

import pytest

from c_ways import WORDCOUNT, run_to_end
from harness.paths import BORA, BUILD, ROOT, STORM_HOME
from harness.sdk import ARCHIVE, INCLUDE
from harness.system import read_text, wait_for

STRICT = "CFLAGS=-O1 -Wall -Wextra -Wpedantic -Werror"
CHECKOUT = [f"BORA_INCLUDE={INCLUDE}", f"BORA_ARCHIVE={ARCHIVE}", f"STORM_HOME={STORM_HOME}"]
TEMPLATE_COUNTS = [["cow", 1], ["jumped", 1], ["moon", 1], ["over", 1], ["the", 1], ["the", 2]]
MANUAL = (ROOT / "docs" / "c-sdk.md").read_text()


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def counts(lines):
    return sorted([line["word"], line["count"]] for line in lines)


def copy_example(source, folder):
    return shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("resources", "*.jar"))


def files_in(page):
    """A page's code blocks that are named, as in ```c test.c, by name."""
    return dict(re.findall(r"^```\w+ (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new") / "my words"
    call(BORA, "new", folder)
    call("make", STRICT, cwd=folder)
    return folder


def test_a_new_project_passes_its_test_and_runs(project):
    assert "0 failures" in call("make", STRICT, "check", cwd=project)
    assert counts(run_to_end(project / "topology.yaml")[0]) == TEMPLATE_COUNTS


def test_a_new_project_is_submitted(project, bora):
    bora.bora("submit", project / "topology.yaml")
    try:
        bora.wait_for("a count in the log", lambda: '{"word":"the","count":2}' in bora.worker_log("my words"))
    finally:
        bora.bora("kill", "my words", "-w", "0")


def test_a_projects_function_may_have_the_name_of_one_in_libc(tmp_path):
    call(BORA, "new", tmp_path)
    source = tmp_path / "components.c"
    source.write_text(
        source.read_text().replace("static void count_word", "void step").replace("count_word", "step")
    )
    call("make", cwd=tmp_path)
    assert counts(run_to_end(tmp_path / "topology.yaml")[0]) == TEMPLATE_COUNTS


def test_new_overwrites_nothing(tmp_path):
    (tmp_path / "test.c").write_text("mine")
    result = subprocess.run([BORA, "new", tmp_path], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "test.c exists already" in result.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"test.c": "mine"}


def test_the_library_shows_only_its_header_and_needs_only_libc(project):
    headers = "".join(file.read_text() for file in INCLUDE.iterdir())
    declared = set(re.findall(r"^BORA_API [^;(]*\b(bora_\w+)\(", headers, re.MULTILINE))
    for listing in (["-D", BUILD / "libbora.so"], ["-g", ARCHIVE]):
        assert (
            set(re.findall(r"^\w+ \w (\S+)", call("nm", "--defined-only", *listing), re.MULTILINE))
            == declared
        )
    for file in (BUILD / "libbora.so", *(project / "resources").iterdir()):
        assert re.findall(r"NEEDED +(\S+)", call("objdump", "-p", file)) == ["libc.so.6"]


def test_an_installation_makes_projects_and_serves_pkg_config(tmp_path):
    """It is moved from where it was configured to be, as a package's staging folder is."""
    call("make", "-C", BUILD, "install", f"prefix={tmp_path}/usr")
    call(tmp_path / "usr" / "bin" / "bora", "new", tmp_path / "fresh")
    assert str(ROOT) not in (tmp_path / "fresh" / "Makefile").read_text()
    call("make", cwd=tmp_path / "fresh")
    assert counts(run_to_end(tmp_path / "fresh" / "topology.yaml")[0]) == TEMPLATE_COUNTS

    script = "cc -o test test.c components.c $(pkg-config --cflags --libs bora) && ./test"
    paths = {"PKG_CONFIG_PATH": f"{tmp_path}/usr/lib/pkgconfig", "LD_LIBRARY_PATH": f"{tmp_path}/usr/lib"}
    assert call("sh", "-c", script, cwd=tmp_path / "fresh", env=os.environ | paths) == "0 failures\n"


def test_the_word_count_example_runs_as_it_says(tmp_path):
    example = copy_example(WORDCOUNT, tmp_path)
    call("make", STRICT, *CHECKOUT, cwd=example)
    assert ["the", 5] in counts(run_to_end(example / "topology.yaml")[0])


@pytest.mark.slow
def test_the_example_of_c_in_java_runs_as_it_says(tmp_path):
    example = copy_example(ROOT / "examples" / "c-in-java", tmp_path)
    call("make", STRICT, *CHECKOUT, cwd=example)
    command = [BORA, "run", "--for", "60s", "sessions.jar", "sessions.Sessions"]
    with (tmp_path / "log").open("wb") as log, subprocess.Popen(command, cwd=example, stderr=log) as run:
        try:
            wait_for("a session", lambda: re.search(r"user-\d+ saw \d+ pages", read_text(tmp_path / "log")))
        finally:
            run.terminate()
    assert run.returncode == 0


def test_the_tutorial_gives_what_it_shows(tmp_path):
    call(BORA, "new", tmp_path)
    files = files_in(MANUAL)
    for name in ("components.c", "test.c", "topology.yaml"):
        (tmp_path / name).write_text(files[name])
    call("make", STRICT, "all", "check", cwd=tmp_path)
    lines, _ = run_to_end(tmp_path / "topology.yaml", stdin=files["access.log"].encode())
    assert sorted(lines, key=str) == sorted(map(json.loads, files["output"].splitlines()), key=str)


def test_the_references_examples_do_what_it_says(tmp_path):
    call(BORA, "new", tmp_path)
    examples = re.findall(r"^```c\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)
    names = re.findall(r"^static const bora_component (\w+)", "".join(examples), re.MULTILINE)
    listing = f"BORA_COMPONENTS({', '.join(f'&{name}' for name in names)})"
    (tmp_path / "components.c").write_text("\n".join(["#include <bora.h>", *examples, listing]))
    shutil.copy(ROOT / "tests" / "e2e" / "c" / "reference_test.c", tmp_path / "test.c")
    call("make", STRICT, "check", cwd=tmp_path)


def test_the_reference_names_every_call():
    headers = "".join(file.read_text() for file in INCLUDE.iterdir())
    calls = set(re.findall(r"^BORA_API [^;(]*\b(bora_\w+)\(", headers, re.MULTILINE))
    pages = [(ROOT / "docs" / f"{page}.md").read_text() for page in ("time", "flows", "availability")]
    of_macros = {
        f"bora_flow_{call}" for call in ("open", "close", "execute", "notify", "snapshot", "restore")
    }
    assert calls - set(re.findall(r"bora_\w+", "".join([MANUAL, *pages]))) == {"bora_driver_v1", *of_macros}
