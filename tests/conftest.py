import os
from pathlib import Path

# On busy cores, OpenBLAS threads that spin make the simulations several times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from support.project import HAS_MARIAN, Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that the workers finish together on the shortest."""
    directories = ("system", "integration", "unit")

    def get_sort_key(item):
        directory = item.path.relative_to(Path(__file__).parent).parts[0]
        return not item.get_closest_marker("slurm"), directories.index(directory)

    items.sort(key=get_sort_key)


def pytest_runtest_setup(item):
    if item.get_closest_marker("marian") and not HAS_MARIAN:
        pytest.skip("Marian has no wheel for this platform")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
