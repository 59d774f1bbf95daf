"""Finding a model by name, and the manifest that marks a folder as a model trained here."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ray_summ.errors import UserError, first_line
from ray_summ.storage import Location

MANIFEST = "ray_summ.json"
CARD = "README.md"
FORMAT_VERSION = 1
TRANSFORMER_FOLDER = "transformer"
SPEAKERS_FILE = "speakers.safetensors"
OWN_STEP = ("bart", "pegasus")  # these can be trained, and decode with our own kernels
SAMPLE_BYTES = 2**16
MEND = "Give a Hugging Face model's name, a model's folder, extract, lead-3 or longest-3."


class FoundModel(NamedTuple):
    path: str  # a local folder, or the hub name of a stock checkpoint
    manifest: dict[str, Any] | None  # None for a stock checkpoint

    @property
    def is_recurrent(self) -> bool:
        return self.manifest is not None and self.manifest["kind"] != "transformer"

    @property
    def checkpoint(self) -> str:
        """What transformers loads. In a trained model it is not at the top, where the speakers would be left out."""
        return str(Path(self.path, TRANSFORMER_FOLDER)) if self.manifest else self.path


def write_manifest(folder: Path, kind: str, **settings: Any) -> None:
    Location.of(folder / MANIFEST).write_json({"format_version": FORMAT_VERSION, "kind": kind, **settings})


def read_manifest(folder: Path) -> dict[str, Any] | None:
    return Location.of(folder / MANIFEST).read_versioned(FORMAT_VERSION) if (folder / MANIFEST).is_file() else None


def read_part(path: str, kind: str) -> tuple[Path, dict[str, Any]]:
    """The folder and manifest of a selector or a generator, stored alone or as part of a whole model."""
    folder = Path(path, kind) if Path(path, kind).is_dir() else Path(path)
    manifest = read_manifest(folder)
    if manifest is None or manifest["kind"] != kind:
        raise UserError(f"{path} holds no trained {kind}: give the folder of a run that trained one.")
    return folder, manifest


def checkpoint_config(found: FoundModel) -> dict[str, Any]:
    """Read without the seconds that importing transformers takes."""
    if found.is_recurrent:
        return {"model_type": "recurrent"}
    try:
        return _checkpoint_json(found, "config.json")
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load the model {found.path}: {first_line(error)}") from error


def max_positions(config: dict[str, Any]) -> int:
    """T5's positions are relative, and have no limit of their own."""
    return config.get("max_decoder_position_embeddings") or config.get("max_position_embeddings") or 1024


def optional_json(found: FoundModel, name: str) -> dict[str, Any]:
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return _checkpoint_json(found, name)
    except (FileNotFoundError, EntryNotFoundError):
        return {}


def _checkpoint_json(found: FoundModel, name: str) -> dict[str, Any]:
    is_local = Path(found.checkpoint).is_dir()
    return json.loads(Path(Path(found.checkpoint, name) if is_local else _hub_file(found.path, name)).read_bytes())


def portable_name(model: str) -> str:
    """A name that means the same in every worker, whatever its working directory."""
    return str(Location.of(model)) if is_path(model) else model


@contextmanager
def find_model(model: str) -> Iterator[FoundModel]:
    """A run's folder stands for the model in it."""
    if not is_path(model):
        yield _find_on_hub(model)
        return
    location = Location.of(model)
    if (location / "model" / MANIFEST).exists():
        location /= "model"
    if not any((location / name).exists() for name in (MANIFEST, "config.json")):
        raise UserError(f"There is no model in {location}. {MEND}")
    with location.reading_folder() as folder:
        yield FoundModel(str(folder), read_manifest(folder))


def is_from_hub(found: FoundModel) -> bool:
    return not Path(found.path).is_dir()


def model_revision(found: FoundModel) -> str:
    """Changes with the model's files."""
    if is_from_hub(found):
        return f"{found.path}@{Path(_hub_file(found.path, 'config.json')).parent.name}"
    digest = hashlib.sha256()
    for path in sorted(Path(found.path).rglob("*")):
        if path.is_file() and path.name != CARD and not path.relative_to(found.path).parts[0].startswith("."):
            with path.open("rb") as file:
                # Training changes every tensor, so samples of a large file tell two models apart.
                for offset in range(0, size := path.stat().st_size, max(SAMPLE_BYTES, size // 64)):
                    file.seek(offset)
                    digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def stated_licence(model: str) -> str | None:
    """In a model's own card, if that can be had."""
    from huggingface_hub import metadata_load

    try:
        with find_model(model) as found:
            card = _hub_file(found.path, CARD) if is_from_hub(found) else Path(found.path, CARD)
            return (metadata_load(card) or {}).get("license")
    except Exception:  # the hub's client has no common base class for its errors
        return None


def _hub_file(name: str, file: str) -> str:
    from huggingface_hub import hf_hub_download

    return hf_hub_download(name, file)


def is_path(model: str) -> bool:
    return Path(model).is_dir() or model.startswith(("/", ".", "~")) or model.count("/") > 1


def _find_on_hub(name: str) -> FoundModel:
    from huggingface_hub import snapshot_download

    try:
        _hub_file(name, "config.json")
        return FoundModel(name, None)
    except Exception as error:  # the hub's client has no common base class for its errors
        try:
            _hub_file(name, MANIFEST)
            folder = snapshot_download(name)
        except Exception:
            raise UserError(f"Cannot find the model {name!r} ({first_line(error).rstrip('.')}). {MEND}") from error
    return FoundModel(folder, read_manifest(Path(folder)))
