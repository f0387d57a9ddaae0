import os
import stat
import sys

import pytest

from ctm_plugin.parallel.shared_directory import create_shared_directory


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no umask.")
@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o775), (0o022, 0o755), (0o077, 0o700)])
def test_shared_directory_follows_umask(tmp_path, umask, mode):
    previous_umask = os.umask(umask)
    try:
        with create_shared_directory(tmp_path / "parent") as directory:
            (directory / "file").touch()
            assert stat.S_IMODE(directory.stat().st_mode) & 0o777 == mode
    finally:
        os.umask(previous_umask)
    assert list((tmp_path / "parent").iterdir()) == []
