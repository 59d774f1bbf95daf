import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from transformers import AutoModelForSeq2SeqLM

from ray_summ import Summarizer, UserError
from ray_summ.reports.model_card import model_card
from ray_summ.training.recipe_files import load_recipe
from ray_summ.training.transformer_task import build_model

PROJECT = Path(__file__).parent.parent


def test_the_cluster_file_fits_rays_schema_and_opens_nothing():
    config = yaml.safe_load((PROJECT / "cluster.yaml").read_text())
    validate_config(prepare_config(config))
    for node in config["available_node_types"].values():
        [interface] = node["node_config"]["NetworkInterfaces"]
        assert interface["Groups"], "without a group of ours, Ray makes one that admits SSH from anywhere"
        assert interface["AssociatePublicIpAddress"] is False
    assert "0.0.0.0" not in json.dumps(config)


def test_the_wheel_has_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True)
    files = (path for path in (PROJECT / "ray_summ").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {path.relative_to(PROJECT).as_posix() for path in files} <= set(wheel.namelist())


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_a_model_runs_no_code_from_it(tmp_path, tiny_bart):
    folder, sign = Path(shutil.copytree(tiny_bart, tmp_path / "model")), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(sign)!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    classes = dict.fromkeys(("AutoConfig", "AutoModelForSeq2SeqLM"), "own.Model")
    (folder / "config.json").write_text(json.dumps(config | {"auto_map": classes}))
    Summarizer.load(folder)
    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Touches(sign), protocol=2))
    with pytest.raises(UserError, match="Cannot load the model"):
        Summarizer.load(folder)
    assert not sign.exists()


def test_a_trained_model_loads_from_a_hub_but_not_in_plain_transformers(tmp_path, tiny_bart, dialogues):
    repository, revision = tmp_path / "models--someone--chats", "0" * 40  # as the hub's client stores a download
    build_model(load_recipe("quickstart", {"model.base": tiny_bart})).save(
        folder := repository / "snapshots" / revision
    )
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(revision)
    script = "import sys, ray_summ; print(ray_summ.Summarizer.load('someone/chats').summarize(sys.argv[1]).text)"
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script, dialogues[0]], env=environment, text=True)
    assert printed.strip() == Summarizer.load(folder).summarize(dialogues[0]).text
    with pytest.raises((OSError, ValueError)):
        AutoModelForSeq2SeqLM.from_pretrained(folder)


def test_a_card_names_the_base_the_data_and_their_licences_but_no_folder(tmp_path, tiny_bart):
    base = Path(shutil.copytree(tiny_bart, tmp_path / "base"))
    (base / "README.md").write_text("---\nlicense: mit\n---\n")
    card = model_card(load_recipe("samsum-bart", {"model.base": base}), {})
    assert yaml.safe_load(card.split("---")[1])["pipeline_tag"] == "summarization"
    assert "| `base` | mit |" in card
    assert "CC BY-NC-ND" in card
    assert str(tmp_path) not in card
