"""Knowing what is downloaded, and weights that are not on the hub."""

import hashlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torchvision.models.optical_flow import raft_small

from helpers import pan
from shotwright.errors import Stopped
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.downloads import torch_hub_file

MODEL = Backend("some/model", "detr.Detr", "MIT")
RAFT = Backend("raft", "raft.Raft", "MIT", files=("model.safetensors",))


@pytest.fixture
def download(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / "models--some--model"

    def put(name, text=""):
        for file, content in {"refs/main": "a" * 40, f"snapshots/{'a' * 40}/{name}": text}.items():
            (repository / file).parent.mkdir(parents=True, exist_ok=True)
            (repository / file).write_text(content)

    return put


@pytest.mark.parametrize(
    "weights", [["model.safetensors"], ["model-00002-of-00002.safetensors", "model-00001-of-00002.safetensors"]]
)
def test_a_model_is_downloaded_only_with_its_last_shard(download, weights):
    for file in ["config.json", "model.safetensors.index.json", *weights]:
        assert not MODEL.is_downloaded()
        download(file)
    assert MODEL.is_downloaded()


def test_a_pipeline_is_downloaded_only_with_all_of_its_parts(download):
    pipeline = replace(MODEL, files=("model_index.json",))
    parts = {"vae": ["diffusers", "AutoencoderKLWan"], "text_encoder": ["transformers", "UMT5EncoderModel"]}
    weightless = {"_class_name": "WanPipeline", "tokenizer": ["transformers", "T5Tokenizer"], "spare": [None, None]}
    download("model_index.json", json.dumps(parts | weightless))
    for part in parts:
        assert not pipeline.is_downloaded()
        download(f"{part}/model.safetensors")
    assert pipeline.is_downloaded()


def test_asking_loads_no_model_library():
    code = (
        "import sys; from shotwright.models.backends import Backend; import shotwright.nodes.endpoints;"
        "assert not Backend('no/such', '', '').is_downloaded();"
        "assert Backend('classical', '', '', files=()).is_downloaded();"
        "assert not {'torch', 'transformers', 'openai'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_weights_at_an_address_are_checked_and_kept_where_torchvision_keeps_them(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    torch.save(raft_small().state_dict(), wrong := tmp_path / "raft-00000000.pth")
    spoilt = replace(RAFT, url=wrong.as_uri())
    with pytest.raises(Stopped, match="could not be downloaded"):
        LazyModel(spoilt).flow(*pan(0, 2))
    assert not spoilt.is_downloaded()

    right = wrong.rename(tmp_path / f"raft-{hashlib.sha256(wrong.read_bytes()).hexdigest()[:8]}.pth")
    backend = replace(RAFT, url=right.as_uri())
    assert (LazyModel(backend).revision, backend.is_downloaded()) == (right.stem, False)
    assert LazyModel(backend).flow(*pan(0, 2)).shape == (96, 160, 2)
    assert backend.is_downloaded()
    assert torch_hub_file(backend.url) == Path(torch.hub.get_dir(), "checkpoints", right.name)
    assert backend.named("some/model", tmp_path).url is None


def test_releasing_a_model_hands_back_the_gpus_memory(monkeypatch):
    emptied = []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: emptied.append(True))
    model = LazyModel(Backend("dis", "dis.DisFlow", "MIT", files=()))
    model.flow(*pan(0, 2))
    model.release()
    model.release()
    assert emptied == [True]
