"""`pytest -p writefence_pytest` fails the guilty test, even if it swallowed the error."""

import sys
from collections.abc import Generator
from typing import Any

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    blocked: list[str] = []
    # The guard answers by adding a line for each blocked write that it has not listed before.
    sys.audit("writefence.blocked", item.nodeid, blocked)
    if blocked and not report.failed:
        report.outcome = "failed"
        report.longrepr = "\n".join(["writefence stopped this test from changing what is protected:", *blocked])
