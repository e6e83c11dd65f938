import fcntl
import os

from tests.support.projects import installed


def test_a_command_removes_what_a_killed_one_left_and_nothing_of_a_live_one(tmp_path):
    for name in ("killed", "live"):
        (folder := tmp_path / f"scorewatch-scratch-{name}").mkdir()
        (folder / "snapshot.parquet").touch()
        os.utime(folder, (0, 0))
    fcntl.flock(live := os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    installed(tmp_path, "--help", env=os.environ | {"TMPDIR": str(tmp_path)})
    os.close(live)
    assert list(tmp_path.iterdir()) == [folder]
