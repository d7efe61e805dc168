"""The native path's cost in instructions, which unlike time is the same in every run."""

import platform
import re
import subprocess

import pytest

from harness.paths import BUILD

ROOTS = 10_000
# Other compilers and C libraries differ by a few percent. A lost fast path costs far more.
SLACK = 1.12


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the counts are those of x86-64")
@pytest.mark.parametrize(
    ("shape", "tracking", "usual"), [("chain", "acked", 630), ("words", "unacked", 4550)]
)
def test_a_root_takes_no_more_instructions_than_usual(tmp_path, shape, tracking, usual):
    profile = tmp_path / "profile"
    counter = [
        "valgrind",
        "--tool=callgrind",
        "--toggle-collect=run_measured*",
        f"--callgrind-out-file={profile}",
    ]
    program = [BUILD / "bench" / "instructions", shape, tracking, str(ROOTS)]
    subprocess.run([*counter, *program], check=True, capture_output=True, timeout=120)
    counted = int(re.search(r"^totals: (\d+)", profile.read_text(), re.MULTILINE)[1]) / ROOTS
    assert counted < usual * SLACK, f"`callgrind_annotate {profile}` shows where they went"
    assert counted > usual / SLACK, "it has become cheaper: lower the usual count"
