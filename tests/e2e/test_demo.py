"""scripts/demo, as a user runs it."""

import os
import re
import string
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.paths import ROOT
from harness.system import works_in

TEXT = "«Żółć» and żółć,\r\nAND don't 😀\r\n\r\nend\r\nand"
COUNTS = {"and": 3, "żółć": 2, "don't": 1, "😀": 1, "end": 1}


@pytest.fixture
def demo(tmp_path):
    """Runs the demo, and checks that it leaves no file and no process."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def run(*arguments):
        result = subprocess.run(
            [ROOT / "scripts" / "demo", "--top", "100000", *arguments],
            cwd=tmp_path,
            env={**os.environ, "TMPDIR": str(scratch), "LC_ALL": "C.UTF-8"},
            capture_output=True,
            encoding="utf-8",
            timeout=180,
            check=False,
        )
        assert list(scratch.iterdir()) == []
        assert [path for path in Path("/proc").glob("[0-9]*") if works_in(int(path.name), scratch)] == []
        return result

    return run


def counts_shown(result):
    assert result.returncode == 0, result.stderr
    *rows, summary = result.stdout.splitlines()
    counts = {word: int(count.replace(",", "")) for count, word in map(str.split, rows)}
    assert list(counts.values()) == sorted(counts.values(), reverse=True)
    totals = f"{sum(counts.values()):,} words, {len(counts):,} distinct"
    assert re.fullmatch(rf"{totals}, in [\d.]+ s: [\d,]+ words/s", summary)
    return counts


@pytest.mark.slow
def test_the_licence_is_counted_exactly(demo):
    tokens = (ROOT / "LICENSE").read_text(encoding="ascii").lower().split()
    assert counts_shown(demo()) == Counter(
        filter(None, (token.strip(string.punctuation) for token in tokens))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", {}),
        (TEXT.encode("utf-8-sig") + b" caf\xe9 ", {**COUNTS, "caf\ufffd": 1}),
        (TEXT.encode("utf-16"), COUNTS),
    ],
    ids=["empty", "bom-crlf-invalid-byte", "utf-16"],
)
def test_files_as_people_save_them(demo, tmp_path, content, expected):
    (tmp_path / "my text.txt").write_bytes(content)
    assert counts_shown(demo("my text.txt")) == expected


def test_a_missing_file_gets_one_line(demo):
    result = demo("absent.txt")
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1] == "scripts/demo: absent.txt: No such file or directory"
    assert "Traceback" not in result.stderr
