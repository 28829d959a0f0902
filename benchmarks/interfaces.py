"""Every graph through ComfyUI, the command line and Python, on a small and a large input.

    SHOTWRIGHT_FOOTAGE=path/to/footage COMFYUI_DIR=path/to/ComfyUI python benchmarks/interfaces.py [GRAPH ...]

The inputs are the footage mirrored, played backwards and shrunk to 480p, so that nothing was tuned on them. Every run
starts from an empty store, and is then repeated. ComfyUI and Python stay up from graph to graph, as they do for their
users; the command line's time includes starting. The editors are the tests' tiny ones, so theirs is a time for video.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from runs import run_graph

from shotwright.api import run
from shotwright.graph.reader import open_workflow
from shotwright.media.encode import write_video
from shotwright.media.footage import Footage

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
from comfy_server import Server, serve, succeeded
from tiny_generators import save_lucy
from tiny_goku import save_parts, training_settings

# Seconds of film; clips of an object; and how many times the dog's clip plays, there and back.
SIZES = {"small": (6, 1, 1), "large": (26, 3, 2)}
ORDER = "remove the dog, then zoom in"
ROW = "{:<17}{:<7}{:>5}" + "{:>9}{:>7}" * 3


def disguise(source: Path, path: Path, seconds: float = 2, turns: int = 1) -> None:
    footage = Footage.open(source).shrunk(480)
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = footage.first(min(footage.frame_count, round(seconds * footage.fps))).frames()
    played = (frame for turn in range(turns) for frame in (frames if turn % 2 else frames[::-1]))
    write_video(path, (frame[:, ::-1].copy() for frame in played), footage.fps)


def make_inputs(folder: Path, film_seconds: int, count: int, turns: int) -> None:
    footage = Path(os.environ["SHOTWRIGHT_FOOTAGE"])
    disguise(footage / "films/sintel_rooftops_26s.mp4", folder / "film/film.mp4", film_seconds)
    clips = sorted((footage / "objects").glob("*.mp4"), key=lambda path: path.stem != "dog")
    for clip in clips[:count]:
        disguise(clip, folder / "objects" / clip.name)
    disguise(clips[0], folder / "dog/dog.mp4", turns=turns)
    dogs = {"id": "dog", "instruction": ORDER, "source_video": "dog/dog.mp4"}
    story = {"id": "film", "method": "film", "video": "film/film.mp4", "shot_prompts": ["A girl.", "Roofs."]}
    for name, case in {"dog": dogs, "story": story}.items():
        (folder / f"{name}.jsonl").write_text(json.dumps(case))


def jobs(models: Path) -> dict[str, tuple[str, list[str]]]:
    """Each graph's input and settings. Later ones take the command line's outputs of earlier ones."""
    asked, parts = f"Instruction.text={ORDER}", save_parts(models)
    return {
        "detect_shots": ("film", []),
        "cut_shots": ("film", []),
        "curate_clips": ("film", ["Trim Clips.min_seconds=1"]),
        "build_muss": ("film", []),
        "build_goku": ("objects", ["Trim Clips.min_seconds=1"]),
        "edit_video": ("dog", [asked]),
        "verify_edits": ("build_goku", []),
        "draw_test_set": ("build_goku", ["Draw Test Set.max_share=1"]),
        "bench_goku": ("build_goku", []),
        "bench_muss": ("story.jsonl", []),
        "bench_editor": ("dog.jsonl", []),
        "train_goku_edit": ("build_goku", list(training_settings(parts))),
        "goku_edit": ("dog", [asked, "Load Goku-Edit.checkpoint={}/train_goku_edit", "Sample Goku-Edit.steps=2"]),
        "lucy_edit": ("dog", [asked, f"Load Lucy Edit.weights={save_lucy(models / 'lucy')}"]),
    }


def twice(work: Callable[[], object]) -> list[float]:
    moments = [time.perf_counter()]
    for _ in range(2):
        work()
        moments.append(time.perf_counter())
    return [round(moments[1] - moments[0], 2), round(moments[2] - moments[1], 2)]


def time_graph(server: Server, name: str, folder: Path, given: str, settings: list[str]) -> dict[str, list[float]]:
    settings, workflow = [setting.format(folder) for setting in settings], open_workflow(name)
    (loader,) = (node.id for node in workflow.nodes.values() if "path" in node.inputs)
    for setting in (*settings, f"{loader}.path={folder / given}"):
        workflow.set(setting)
    shutil.rmtree(server.base / "output")
    (server.base / "output").mkdir()
    with tempfile.TemporaryDirectory() as own:
        return {
            "comfyui": twice(lambda: succeeded(server.run(workflow.as_prompt()))),
            "command_line": twice(lambda: run_graph(name, folder / given, folder / name, settings)),
            "python": twice(lambda: run(name, folder / given, own, settings=settings)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graphs", nargs="*", help="only these; name also those whose output they take")
    parser.add_argument("--sizes", nargs="+", default=list(SIZES), choices=list(SIZES))
    options, figures = parser.parse_args(), {}
    print(ROW.format("Graph", "Input", "Rows", "ComfyUI", "again", "Command", "again", "Python", "again"))
    with tempfile.TemporaryDirectory() as base, serve(os.environ["COMFYUI_DIR"], Path(base)) as server:
        chosen = {name: job for name, job in jobs(Path(base, "models")).items() if name in (options.graphs or [name])}
        for size in options.sizes:
            make_inputs(folder := Path(base, "input", size), *SIZES[size])
            for name, (given, settings) in chosen.items():
                figures[f"{name}, {size}"] = times = time_graph(server, name, folder, given, settings)
                rows = len((folder / name / "manifest.jsonl").read_bytes().splitlines())
                shown = (f"{each:.1f}" for pair in times.values() for each in pair)
                print(ROW.format(name, size, rows, *shown), flush=True)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
