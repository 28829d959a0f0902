"""Running nodes of ComfyUI and of other packs from the runner, on a ComfyUI of each worker's own."""
