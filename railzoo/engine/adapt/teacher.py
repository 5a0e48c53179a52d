"""The general teacher: frozen DINOv2 features, and a probe that names bogie parts in them."""

import logging
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from railzoo.bogie.site.axles import CELL_PX, PARTS, PATCH_PX, Reading
from railzoo.bogie.site.viewpoint import HEIGHT
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.tasks.devices import has_bf16

log = logging.getLogger(__name__)

NAME, WEIGHTS_FILE = "vit_small_patch14_dinov2.lvd142m", "model.safetensors"
WHERE_FROM = f"Give --teacher a folder with the {WEIGHTS_FILE} of huggingface.co/timm/{NAME}."
PROBE = Path(__file__).parents[2] / "weights" / "bogie-probe.safetensors"
BLOCKS, CHANNELS = [8, 11], 2 * 384  # whose outputs are the features
CELLS = PATCH_PX // CELL_PX  # along a patch's side
TILE, OVERLAP = 56, 5  # in patches: attention's cost grows with the square of a picture's size
POSITION_COMPONENTS, USUAL_GREY = 12, 100


class Probe(nn.Module):
    """Reads a patch's features. Its linear head misses less, its deeper one imagines less."""

    def __init__(self) -> None:
        super().__init__()
        outputs = (1 + len(PARTS)) * CELLS**2
        self.linear = nn.Linear(CHANNELS, outputs)
        self.deep = nn.Sequential(nn.Linear(CHANNELS, 128), nn.GELU(), nn.Linear(128, outputs))
        self.log_wheel_px = nn.Linear(CHANNELS, 1)

    def forward(self, features: Tensor) -> list[Tensor]:
        """Each head's logits (..., 1 + parts, cells of the patch)."""
        return [head(features).unflatten(-1, (-1, CELLS**2)) for head in (self.linear, self.deep)]


class Dinov2:
    """Patch features of RGB pictures.

    Args:
        folder: Holds timm's `model.safetensors`. By default it comes from the hub, once.
    """

    def __init__(self, folder: str | Path | None = None) -> None:
        path = Path(folder).expanduser() if folder else _from_the_hub()
        path = path / WEIGHTS_FILE if path.is_dir() else path
        if not path.exists():
            raise InputError(f"{path} does not exist. {WHERE_FROM}")
        self.network: Any = timm.create_model(NAME, dynamic_img_size=True).eval()
        try:
            self.network.load_state_dict(load_file(path))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise InputError(f"{path}: not the weights of the teacher. {WHERE_FROM}") from error
        self.dtype = torch.bfloat16 if has_bf16(torch.device("cpu")) else torch.float32
        self.network.to(self.dtype)

    @torch.inference_mode()
    def __call__(self, image: Array) -> Tensor:
        """(rows, columns, channels). The picture is padded to whole patches."""
        below, right = (-side % PATCH_PX for side in image.shape[:2])
        padded = cv2.copyMakeBorder(_brightened(image), 0, below, 0, right, cv2.BORDER_REPLICATE)
        settings = self.network.pretrained_cfg
        pixels = (padded / np.float32(255) - settings["mean"]) / settings["std"]
        batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].to(self.dtype)
        columns, pieces = batch.shape[3] // PATCH_PX, []
        for own in np.array_split(np.arange(columns), -(-columns // TILE)):
            first, stop = max(own[0] - OVERLAP, 0), own[-1] + 1 + OVERLAP
            tile = batch[..., first * PATCH_PX : stop * PATCH_PX]
            blocks = self.network.forward_intermediates(
                tile, BLOCKS, norm=True, intermediates_only=True
            )
            pieces.append(torch.cat(blocks, 1)[0, :, :, own - first])
        return torch.cat(pieces, 2).permute(1, 2, 0).float()


class Dinov2Teacher:
    """DINOv2 with the shipped probe. `folder` is as for `Dinov2`."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.backbone, self.probe = Dinov2(folder), Probe().eval()
        self.probe.load_state_dict(load_file(PROBE))
        self.positions = _position_components(self.backbone)

    @torch.inference_mode()
    def __call__(self, image: Array) -> Reading:
        features = self.backbone(image)
        chances = torch.stack(self.probe(features)).softmax(-2).mean(0)
        cells = functional.pixel_shuffle(chances.flatten(2).permute(2, 0, 1), CELLS)
        wheel_px = self.probe.log_wheel_px(features)[..., 0].exp().numpy()
        return Reading(
            (features - features @ self.positions @ self.positions.T).numpy(),
            cells.permute(1, 2, 0).contiguous().numpy(),
            wheel_px.repeat(CELLS, 0).repeat(CELLS, 1),
        )


def _position_components(backbone: Dinov2) -> Tensor:
    """The directions (channels, n) in which features say where in its tile a patch lies.

    They are half of all variance, and would make like bogies unlike. Noise shows nothing else.
    """
    noise = np.random.default_rng(0).integers(60, 140, (HEIGHT, TILE * PATCH_PX, 3), np.uint8)
    smooth = functional.avg_pool2d(backbone(noise).permute(2, 0, 1), 3, 1).flatten(1)
    return torch.linalg.eigh(smooth.cov()).eigenvectors[:, -POSITION_COMPONENTS:]


def _from_the_hub() -> Path:
    if isinstance(cached := try_to_load_from_cache(f"timm/{NAME}", WEIGHTS_FILE), str):
        return Path(cached)
    log.warning("Downloading the teacher once: huggingface.co/timm/%s, 88 MB, Apache-2.0.", NAME)
    try:
        return Path(hf_hub_download(f"timm/{NAME}", WEIGHTS_FILE))
    except Exception as error:  # each hub client fails in its own way
        raise InputError(
            f"The teacher could not be downloaded ({type(error).__name__}). On another machine, "
            f"save {WEIGHTS_FILE} from huggingface.co/timm/{NAME}, and give its folder as "
            "--teacher."
        ) from error


def _brightened(image: Array) -> Array:
    """With the gamma that lifts a dark picture's median to a usual grey."""
    sampled = image[::4, ::4, 1]
    level = np.median(sampled[sampled > 0]) if sampled.any() else USUAL_GREY
    gamma = np.log(USUAL_GREY / 255) / np.log(np.clip(level, 8, USUAL_GREY) / 255)
    return cv2.LUT(image, (255 * (np.arange(256) / 255) ** gamma).round().astype(np.uint8))
