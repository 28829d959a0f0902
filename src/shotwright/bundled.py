"""Folders that sit at the root of a checkout and inside the package of a wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def bundled_folder(name: str) -> Path:
    installed = (PACKAGE / "graphs").is_dir()
    return (PACKAGE if installed else PACKAGE.parents[1]) / name


def bundled_graphs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled_folder("graphs").glob("*.json"))}
