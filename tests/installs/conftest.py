"""These tests build and install minitf, and never import it. `make installs` runs them."""

import pytest

from tests.installs.environments import Environment, copy_files, project_files


@pytest.fixture
def source(tmp_path):
    """A copy of the checkout, to build in and to break."""
    return copy_files(project_files(), tmp_path / "source")


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)
