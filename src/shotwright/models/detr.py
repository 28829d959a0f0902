"""DETR: boxes of the 80 COCO classes."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForObjectDetection

from shotwright.media.arrays import Image
from shotwright.models.pretrained import Pretrained
from shotwright.models.roles import Detection

# The low end of its training sizes: a third of the usual cost, and what it then misses is too small to edit.
INPUT_SIZE = {"shortest_edge": 480, "longest_edge": 896}
MIN_CONFIDENCE = 0.3


class Detr(Pretrained):
    architecture = AutoModelForObjectDetection

    def __init__(self, name: str, revision: str | None = None) -> None:
        super().__init__(name, revision)
        self.model.to(memory_format=torch.channels_last)  # or each convolution would reorder its input and output

    @torch.inference_mode()
    def detect(self, image: Image, labels: Sequence[str] = ()) -> list[Detection]:
        outputs = self.model(**self.prepare(images=[image], size=INPUT_SIZE))
        height, width = image.shape[:2]
        (found,) = self.processor.post_process_object_detection(outputs, MIN_CONFIDENCE, [(height, width)])
        boxes = found["boxes"].cpu().numpy().clip(0, (width, height, width, height)).round(1)
        detections = [
            Detection(self.model.config.id2label[label], confidence, tuple(box))
            for label, confidence, box in zip(
                found["labels"].tolist(), found["scores"].tolist(), boxes.tolist(), strict=True
            )
        ]
        return sorted(detections, key=lambda detection: -detection.confidence)
