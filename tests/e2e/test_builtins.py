"""`bora:lines` and `bora:jsonl`."""

import gzip
import json
import re
import subprocess

import pytest

from c_ways import run_command, run_environment, run_to_end
from harness.sdk import WRAPPERS, edge, vertex, write_topology
from harness.system import read_text

AWKWARD = ['"quoted" \\ {braces}', "", "\ttab and \x1b[31m", "naïve 🌊", "end", "%s %n"]


def write_copy(folder, source=(), target=(), readers=1, between=None):
    (folder / "resources").mkdir(exist_ok=True)
    bolts = [*([between] if between else []), vertex("print", ["bora:jsonl", *target])]
    names = ["lines", *(bolt["id"] for bolt in bolts)]
    spout = vertex("lines", ["bora:lines", *source], ["line"], readers)
    return write_topology(folder / "copy.yaml", [spout], bolts, list(map(edge, names, names[1:])))


def texts(lines):
    return [line["line"] for line in lines]


@pytest.mark.parametrize(
    "data",
    [
        "\n".join(AWKWARD).encode(),
        "\n".join([*AWKWARD, ""]).encode(),
        "\r\n".join([*AWKWARD, ""]).encode("utf-8-sig"),
    ],
    ids=["unended", "unix", "windows"],
)
def test_standard_input_comes_out_as_json_lines(tmp_path, data):
    assert texts(run_to_end(write_copy(tmp_path), stdin=data)[0]) == AWKWARD


def test_empty_input_ends_the_run(tmp_path):
    assert run_to_end(write_copy(tmp_path))[0] == []


def test_a_run_ends_once_a_java_bolt_has_taken_every_line(tmp_path):
    bolt = {"id": "log", "className": f"{WRAPPERS}.bolts.LogInfoBolt"}
    spout = vertex("lines", ["bora:lines"], ["line"])
    topology = write_topology(tmp_path / "log.yaml", [spout], [bolt], [edge("lines", "log")])
    result = subprocess.run(
        run_command(topology), input=b"one\ntwo\n", capture_output=True, timeout=60, check=True
    )
    assert re.findall(rb'LogInfoBolt.*\["(\w+)"\]', result.stderr) == [b"one", b"two"]


def test_bytes_that_are_not_utf8_are_replaced_with_a_warning(tmp_path):
    lines, log = run_to_end(write_copy(tmp_path), stdin="fine\ncafé\n".encode("latin-1"))
    assert texts(lines) == ["fine", "caf\ufffd"]
    assert "line 2 of standard input is not UTF-8" in log


def test_only_a_line_of_over_8_mib_is_skipped(tmp_path):
    longest = "x" * (8 << 20)
    lines, log = run_to_end(write_copy(tmp_path), stdin=f"{longest}\n{longest}y\nlast\n".encode())
    assert [len(text) for text in texts(lines)] == [len(longest), len("last")]
    assert "line 2 of standard input is skipped, since it has over 8 MiB" in log


def test_tasks_share_a_file_and_append_to_another(tmp_path):
    topology = write_copy(tmp_path, ["in.txt"], ["out.jsonl"], readers=3)
    (tmp_path / "resources" / "in.txt").write_text("".join(f"{n}\n" for n in range(50_000)))
    (tmp_path / "resources" / "out.jsonl").write_text('{"line": "-1"}')
    [totals], _ = run_to_end(topology, "--json")
    written = map(json.loads, (tmp_path / "resources" / "out.jsonl").read_text().splitlines())
    assert sorted(map(int, texts(written))) == list(range(-1, 50_000))
    assert [component["acked"] for component in totals["components"]] == [50_000, 50_000]


def test_a_line_that_fails_is_replayed(tmp_path, specimens):
    doubter = vertex("doubter", [f"{specimens}.so", "doubter"], ["line"])
    lines, _ = run_to_end(write_copy(tmp_path, between=doubter), stdin="\n".join(AWKWARD).encode())
    assert sorted(texts(lines)) == sorted(AWKWARD)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ("text".encode("utf-16"), "in.txt is in UTF-16: convert it"),
        (gzip.compress(b"text"), "in.txt is compressed"),
        (None, "in.txt"),
    ],
    ids=["utf-16", "gzip", "absent"],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, data, complaint):
    topology = write_copy(tmp_path, ["in.txt"])
    if data:
        (tmp_path / "resources" / "in.txt").write_bytes(data)
    lines, log = run_to_end(topology, status=1)
    assert lines == []
    assert complaint in log


def test_a_full_disk_acks_nothing(tmp_path):
    topology = write_copy(tmp_path, target=["/dev/full"])
    [totals], log = run_to_end(topology, "--json", "--for", "0.3s", stdin=b"text\n")
    assert "cannot write to /dev/full: No space left on device" in log
    assert [(each["acked"], each["failed"] > 0) for each in totals["components"]] == [(0, True)] * 2


def test_a_line_is_passed_on_at_once_and_a_closed_pipe_ends_the_run(tmp_path):
    topology = write_copy(tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(
        run_command(topology, "--for", "60s"), env=run_environment(topology), **pipes
    ) as run:
        run.stdin.write(b"first\n")
        assert run.stdout.readline() == b'{"line":"first"}\n'
        run.stdout.close()
        assert run.wait(timeout=30) == 0


def test_on_a_cluster_they_read_resources_and_write_whole_paths(tmp_path, bora):
    topology = write_copy(tmp_path, ["in.txt"], [tmp_path / "out.jsonl"])
    (tmp_path / "resources" / "in.txt").write_text("\n".join(AWKWARD))
    bora.bora("submit", topology)
    try:
        bora.wait_for("every line", lambda: read_text(tmp_path / "out.jsonl").count("\n") >= len(AWKWARD))
    finally:
        bora.bora("kill", "copy", "-w", "0")
    assert texts(map(json.loads, read_text(tmp_path / "out.jsonl").splitlines())) == AWKWARD
