"""ViTPose: a person's 17 COCO keypoints."""

import numpy as np
import torch
from transformers import VitPoseForPoseEstimation

from shotwright.media.arrays import Box, Floats, Image
from shotwright.models.pretrained import Pretrained


class VitPose(Pretrained):
    architecture = VitPoseForPoseEstimation

    @torch.inference_mode()
    def find_pose(self, image: Image, box: Box) -> Floats:
        boxes = [[[box[0], box[1], box[2] - box[0], box[3] - box[1]]]]
        # ViTPose+ has an expert for each dataset, and COCO's is the first.
        expert = torch.zeros(1, dtype=torch.long, device=self.device)
        outputs = self.model(**self.prepare(images=[image], boxes=boxes), dataset_index=expert)
        ((pose,),) = self.processor.post_process_pose_estimation(outputs, boxes=boxes)
        return np.column_stack([pose["keypoints"], pose["scores"]]).astype(np.float32)
