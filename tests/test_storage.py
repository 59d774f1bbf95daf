import pytest
from pyarrow import fs

from ray_summ.storage import Location


@pytest.fixture(params=["disk", "remote"])
def root(request, tmp_path):
    if request.param == "disk":
        return Location.of(tmp_path)
    (tmp_path / "bucket").mkdir()
    return Location(fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()), "bucket", "remote://")


def test_a_folder_is_replaced_only_by_a_whole_one(root):
    with (root / "model").writing_folder() as folder:
        (folder / "old.txt").write_text("old")

    def fail_half_way():
        with (root / "model").writing_folder() as folder:
            (folder / "new.txt").write_text("new")
            raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        fail_half_way()
    assert [child.name for child in root.children()] == ["model"]
    (root / "model").copy_folder_to(root / "copy", last="old.txt")
    assert (root / "copy" / "old.txt").read_bytes() == b"old"
    assert not (root / "copy" / "new.txt").exists()
