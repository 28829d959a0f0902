"""Choosing and downloading real hub models."""

import os
import subprocess
import sys

import torch

from helpers import ROOT, api_graph, save
from shotwright.api import model
from shotwright.models.embedders import Siglip
from tiny_experts import save_clip


def test_a_hub_model_s_sentences_outlive_it_but_a_folder_s_do_not(tmp_path):
    first, second = (model("text embedder").embed_texts(["a kite", "a heron"]) for _ in range(2))
    assert first is second
    vectors = []
    for seed in (0, 1):
        torch.manual_seed(seed)
        save_clip(tmp_path)
        vectors.append(Siglip(str(tmp_path)).embed_texts(["a kite"]).tolist())
    assert vectors[0] != vectors[1]


def test_a_downloaded_graph_runs_with_no_network(videos, tmp_path):
    graph = save(tmp_path / "graph.json", api_graph("LoadVideos", "SplitShots", "EmbedClips", "Export"))
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub")}
    subprocess.run(
        [sys.executable, "-c", "from shotwright.cli import app; app()", "download", graph], env=environment, check=True
    )
    assert [path.name for path in (tmp_path / "hub").glob("*/snapshots/*/*.*") if path.suffix != ".json"] == [
        "model.safetensors"
    ]
    command = [sys.executable, ROOT / "runner/execute.py", graph, "--input", videos, "--output", tmp_path / "out"]
    subprocess.run(command, env=environment | {"HF_HUB_OFFLINE": "1"}, check=True)
