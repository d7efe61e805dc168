"""The files in conf/ are fit to copy."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness.paths import BORA, ROOT

CONF = ROOT / "conf"
SETTING = re.compile(r"^(?:# )?([a-z]+(?:\.[a-z]+)+): ", re.MULTILINE)


def bora_config(conf_dir):
    environment = os.environ | {"STORM_CONF_DIR": str(conf_dir)}
    result = subprocess.run(
        [BORA, "config", "--json"], env=environment, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


@pytest.mark.parametrize("folder", [".", "cluster"])
def test_sample_settings_are_accepted_even_with_every_line_in_use(folder, tmp_path):
    bora_config(CONF / folder)
    text = (CONF / folder / "storm.yaml").read_text()
    (tmp_path / "storm.yaml").write_text(SETTING.sub(r"\1: ", text))
    keys = SETTING.findall(text)
    assert len(keys) > 5
    assert set(keys) <= bora_config(tmp_path).keys()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
@pytest.mark.parametrize("command", ["drpc", "nimbus", "supervisor", "up"])
def test_a_systemd_unit_is_valid(command, tmp_path):
    unit = tmp_path / f"bora-{command}.service"
    unit.write_text((CONF / "systemd" / unit.name).read_text().replace("/usr/local/bin/bora", str(BORA)))
    verify = ["systemd-analyze", "verify", "--man=no", unit]
    result = subprocess.run(verify, capture_output=True, text=True, check=False)
    # It only warns of a key that it does not know, and it has remarks on the machine's own units too.
    assert (result.returncode, [line for line in result.stderr.splitlines() if unit.name in line]) == (0, [])
    subprocess.run([BORA, command, "--help"], capture_output=True, check=True)
