import copy

import pytest


@pytest.fixture
def directory(ctr, tmp_path):
    """The directory of a saved CTR model."""
    copy.deepcopy(ctr).save(tmp_path / "model")
    return tmp_path / "model"
