"""Where results go, so that they outlast the job."""

import os
from pathlib import Path

from ray_summ.errors import UserError
from ray_summ.storage import Location

RAYS_COPY = "/runtime_resources/working_dir_files/"


def runs_home() -> Location:
    return Location.of(os.environ.get("RAY_SUMM_HOME") or Path.home() / "ray-summ-runs")


def lasting(path: "str | os.PathLike[str]") -> Location:
    """Under `ray job submit --working-dir` the working directory is a copy that Ray deletes."""
    text = os.fspath(path)
    if "://" in text or Path(text).expanduser().is_absolute() or RAYS_COPY not in Path.cwd().as_posix():
        return Location.of(text)
    if ".." in Path(text).parts:
        raise UserError(f"{text} points into Ray's temporary folder: give an absolute path.")
    return runs_home() / Path(text).as_posix()


def not_shared(folder: Location) -> str:
    return f"Not every node sees {folder}: use a shared folder or object storage, such as s3://..."


def require_empty(folder: Location, beside: tuple[str, ...] = ()) -> None:
    if folder.info().is_file or any(
        not child.name.startswith((".", "_partial-", "_lock", *beside)) for child in folder.children()
    ):
        raise UserError(f"{folder} holds other files: give --output a new or empty folder.")
