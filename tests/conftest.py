"""Fixtures that the whole suite shares."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--without-llvm-tests", action="store_true", help="leave out those that read LLVM's test files")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--without-llvm-tests"):
        items[:] = [item for item in items if "llvm_tests" not in item.fixturenames]


def pytest_configure(config):
    # Tests must neither read nor fill the user's own cache.
    folder = tempfile.TemporaryDirectory(prefix="lanewise-tests-")
    os.environ["LANEWISE_CACHE_DIR"] = folder.name
    os.environ["LANEWISE_VERIFY"] = "1"
    config.add_cleanup(folder.cleanup)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def tool():
    """Gives the path of a system tool, or skips the test with the tool's name."""

    def find(name):
        return shutil.which(name) or pytest.skip(f"needs {name}")

    return find


@pytest.fixture(scope="session")
def llvm_tests():
    """The folder of LLVM's own test files."""
    return Path(os.environ.get("LANEWISE_LLVM_TESTS") or pytest.skip("needs LLVM's tests in $LANEWISE_LLVM_TESTS"))
