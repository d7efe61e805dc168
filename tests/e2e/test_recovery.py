"""What each recovery mode promises, through real deaths of workers under load."""

import pytest

from audit import Audit
from c_ways import SOURCES
from harness.sdk import build_components

EXACT = {"bora.recovery.precision": "exact"}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return f"{build_components(SOURCES / 'audit.c', tmp_path_factory.mktemp('c'))}.so"


@pytest.fixture
def audit(bora, tmp_path_factory, library):
    return Audit(bora, tmp_path_factory.mktemp("audit"), library)


@pytest.mark.parametrize("workers", [1, 3])
def test_passive_standby_keeps_exact_counts(audit, workers):
    with audit.counting(workers, {}, {"bora.recovery.mode": "passive"}):
        audit.allow(60_000)
        for component in ["count", "numbers"]:
            audit.await_load("recount")
            audit.kill(component)
        audit.assert_exact()
