"""Tiny random-weight instances of the experts' real classes, saved as their publishers save them.

Each function returns a folder for `Backend.named`. Their output means nothing, but depends on all of their input.
"""

import json
import shutil
import string
from pathlib import Path

import torch
import transformers as hf
from huggingface_hub import hf_hub_download
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel
from torchvision.models.optical_flow import raft_small

from shotwright.models.downloads import bound_hub_timeout

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
QWEN_TOKENS = ("endoftext", "im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad")
QWEN_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}{{ '\n' }}"
    "{% if message.content is string %}{{ message.content }}{% else %}{% for part in message.content %}"
    "{{ '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}"
    "{% endfor %}{% endif %}<|im_end|>{{ '\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant{{ '\n' }}{% endif %}"
)


def _save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return Path(folder)


def save_grounding_dino(folder) -> Path:
    """It spells out each word, so 200 class names need several prompts."""
    torch.manual_seed(0)
    words = [f"[unused{number}]" for number in range(1100)]
    letters = string.ascii_lowercase + string.digits
    words[200 : 200 + 2 * len(letters)] = [*letters, *(f"##{letter}" for letter in letters)]
    # The model knows the marks between phrases by BERT's numbers.
    for number, word in {
        0: "[PAD]",
        100: "[UNK]",
        101: "[CLS]",
        102: "[SEP]",
        103: "[MASK]",
        1012: ".",
        1029: "?",
    }.items():
        words[number] = word
    tokenizer = hf.BertTokenizer(vocab={word: number for number, word in enumerate(words)})
    images = hf.GroundingDinoImageProcessor(size={"shortest_edge": 96, "longest_edge": 160})
    config = hf.GroundingDinoConfig(
        backbone_config=hf.SwinConfig(
            embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=3, out_indices=[2, 3, 4]
        ),
        text_config=hf.BertConfig(
            vocab_size=len(words), hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
        ),
        d_model=32,
        num_queries=20,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
    )
    return _save(folder, hf.GroundingDinoForObjectDetection(config), hf.GroundingDinoProcessor(images, tokenizer))


def save_sam2(folder) -> Path:
    """It always sees its object, but its masks are blotches. `save_shrunk_sam2` gives real ones."""
    torch.manual_seed(0)
    widths, width = [8, 16, 32, 64], 128  # the library needs more than the 64 channels of its memories
    backbone = hf.Sam2HieraDetConfig(
        hidden_size=8,
        blocks_per_stage=[1] * 4,
        embed_dim_per_stage=widths,
        num_attention_heads_per_stage=[1] * 4,
        window_size_per_stage=[8, 4, 4, 2],
        global_attention_blocks=[],
    )
    config = hf.Sam2VideoConfig(
        vision_config=hf.Sam2VisionConfig(
            backbone_config=backbone, backbone_channel_list=widths[::-1], fpn_hidden_size=width
        ),
        prompt_encoder_config={"hidden_size": width},
        mask_decoder_config={"hidden_size": width, "mlp_dim": 32, "num_attention_heads": 2, "iou_head_hidden_dim": 32},
        image_size=128,
        initializer_range=0.2,
        memory_attention_hidden_size=width,
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=64,
        memory_encoder_hidden_size=width,
        mask_downsampler_embed_dim=width,
        memory_fuser_embed_dim=width,
        memory_fuser_intermediate_dim=32,
    )
    model = hf.Sam2VideoModel(config)
    torch.nn.init.constant_(model.mask_decoder.pred_obj_score_head.proj_out.bias, 100)
    return _save(folder, model)


def save_shrunk_sam2(folder, side=256) -> Path:
    """The real SAM 2.1 tiny, set to a small input size."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    bound_hub_timeout()
    config, weights = (hf_hub_download("facebook/sam2.1-hiera-tiny", f) for f in ("config.json", "model.safetensors"))
    shutil.copyfile(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(json.loads(Path(config).read_bytes()) | {"image_size": side}))
    return folder


def save_depth_anything(folder, **settings) -> Path:
    torch.manual_seed(0)
    backbone = hf.Dinov2Config(
        image_size=56,
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = hf.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
        initializer_range=0.1,
        **settings,
    )
    model = hf.DepthAnythingForDepthEstimation(config)
    model.head.conv3.weight.data.abs_()  # or its last ReLU may leave nothing
    images = hf.DPTImageProcessor(
        size={"height": 56, "width": 56}, keep_aspect_ratio=True, ensure_multiple_of=14, **IMAGENET
    )
    return _save(folder, model, images)


def save_raft(folder) -> Path:
    """torchvision's own small size."""
    torch.manual_seed(0)
    Path(folder).mkdir(parents=True, exist_ok=True)
    save_file(raft_small().state_dict(), Path(folder) / "model.safetensors")
    return Path(folder)


def save_qwen_vl(folder, mixture=False, reply=None) -> Path:
    """Dense as the 8B is, or a mixture of experts as the 30B-A3B. It babbles briefly, or always says `reply`."""
    torch.manual_seed(0)
    tokenizer = hf.Qwen2Tokenizer(vocab={byte: number for number, byte in enumerate(sorted(ByteLevel.alphabet()))})
    tokenizer.add_special_tokens({"additional_special_tokens": [f"<|{name}|>" for name in QWEN_TOKENS]})
    tokenizer.add_tokens([reply] if reply else [])
    ids = {name: tokenizer.convert_tokens_to_ids(f"<|{name}|>") for name in QWEN_TOKENS}
    layers = {"hidden_size": 32, "intermediate_size": 32, "initializer_range": 0.2}
    text = layers | {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "head_dim": 16, "tie_word_embeddings": False}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 1}
    text["rope_parameters"] = {"rope_type": "default", "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    if mixture:
        text |= {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
    vision = layers | {"depth": 2, "num_heads": 2, "out_hidden_size": 32, "deepstack_visual_indexes": [0]}
    config = (hf.Qwen3VLMoeConfig if mixture else hf.Qwen3VLConfig)(
        text_config=text,
        vision_config=vision | {"num_position_embeddings": 16},
        image_token_id=ids["image_pad"],
        video_token_id=ids["video_pad"],
        vision_start_token_id=ids["vision_start"],
        vision_end_token_id=ids["vision_end"],
    )
    model = hf.AutoModelForImageTextToText.from_config(config)
    if reply:
        said = tokenizer.convert_tokens_to_ids(reply)
        ending = {"sequence_bias": [[[said], 100.0], [[said, ids["im_end"]], 200.0]]}
    else:
        ending = {"exponential_decay_length_penalty": (24, 2.0)}
    model.generation_config = hf.GenerationConfig(eos_token_id=ids["im_end"], pad_token_id=ids["endoftext"], **ending)
    cutting = {"patch_size": 16, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    images = hf.Qwen2VLImageProcessor(size={"shortest_edge": 256**2, "longest_edge": 4096**2}, **cutting)
    processor = hf.Qwen3VLProcessor(images, tokenizer, hf.Qwen3VLVideoProcessor(**cutting), chat_template=QWEN_TEMPLATE)
    return _save(folder, model, processor)


def save_clip(folder) -> Path:
    tokens = [*sorted(ByteLevel.alphabet()), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = hf.CLIPTokenizer(vocab={token: number for number, token in enumerate(tokens)}, merges=[])
    tiny = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = hf.CLIPModel(hf.CLIPConfig(text_config=tiny | {"eos_token_id": 257}, vision_config=tiny))
    return _save(folder, model, hf.CLIPProcessor(hf.CLIPImageProcessor(), tokenizer))


def save_dinov2(folder) -> Path:
    torch.manual_seed(0)
    config = hf.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=1)
    return _save(folder, hf.Dinov2Model(config), hf.BitImageProcessor())


def save_videomae(folder) -> Path:
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    model = hf.VideoMAEModel(hf.VideoMAEConfig(image_size=32, num_frames=4, **sizes))
    return _save(folder, model, hf.VideoMAEVideoProcessor(size={"shortest_edge": 32}, crop_size=32))


def save_vitpose(folder) -> Path:
    """Sure of every keypoint, wherever it puts it."""
    torch.manual_seed(0)
    backbone = hf.VitPoseBackboneConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)
    model = hf.VitPoseForPoseEstimation(hf.VitPoseConfig(backbone_config=backbone, num_labels=17))
    torch.nn.init.ones_(model.head.conv.bias)
    return _save(folder, model, hf.VitPoseImageProcessor())
