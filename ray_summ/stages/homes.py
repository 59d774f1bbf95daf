"""Where results go, so that they outlast the job."""

import os
from pathlib import Path

from ray_summ.storage import Location


def runs_home() -> Location:
    return Location.of(os.environ.get("RAY_SUMM_HOME") or Path.home() / "ray-summ-runs")


def lasting(path: "str | os.PathLike[str]") -> Location:
    """Under `ray job submit --working-dir` the working directory is a copy that Ray deletes."""
    location = Location.of(path)
    _, marker, inside = location.path.partition("/runtime_resources/working_dir_files/")
    if location.is_local and marker:
        return runs_home() / (inside.partition("/")[2] or "output")
    return location
