"""Parts of the Java bridge that no topology can be made to show."""

import os
import re
import subprocess

from harness.jars import JAVAC_FLAGS
from harness.paths import BORA, ROOT, java_tool

BRIDGE = BORA.parent / "bora-bridge.jar"
SOURCES = ROOT / "src" / "host" / "jvm"


def test_the_outbox_lock_excludes_others_while_it_favours_one_thread(tmp_path):
    source = ROOT / "tests" / "bridge" / "LockTrial.java"
    subprocess.run([java_tool("javac"), *JAVAC_FLAGS, "-cp", BRIDGE, "-d", tmp_path, source], check=True)
    command = [java_tool("java"), "-cp", f"{BRIDGE}{os.pathsep}{tmp_path}", "bora.bridge.LockTrial"]
    assert subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines() == [
        "barriers after a short streak: 0",
        "barriers after a long streak: 1",
        "a visitor waits for the favoured thread: true",
        "updates lost: 0",
    ]


def test_the_methods_that_are_kept_from_inlining_exist():
    """The JVM says nothing of a name that matches no method."""
    methods = re.findall(r'"(\w+)::([\w*]+)"', (SOURCES / "tuning.c").read_text())
    assert methods
    for owner, method in methods:
        declaration = rf"(?m)^    \w.* {method.replace('*', '[A-Za-z]+')}\("
        assert re.search(declaration, (SOURCES / "bridge" / f"{owner}.java").read_text()), (owner, method)
