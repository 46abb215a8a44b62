import os
import subprocess
import sys

import pytest

# A second device stands for an accelerator that ulpmap does not drive.
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test has an empty folder, which is its cache too."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def python():
    """Runs Python in another process."""

    def run(*arguments, **environment):
        command = [sys.executable, *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)

    return run
