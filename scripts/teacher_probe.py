"""Fit the probe with which `railzoo adapt bogie` reads its teacher's features.

python scripts/teacher_probe.py INDIA_WAGONS

INDIA_WAGONS is the folder of `railzoo data fetch india-wagons`. Only its training frames and
simulated trains are used. It takes about two minutes on one core.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from pycocotools.coco import COCO
from safetensors.torch import save_file
from torch.nn import functional

from railzoo.bogie.simulate.filming import Film
from railzoo.bogie.simulate.trains import build_train
from railzoo.bogie.site.axles import AXLE_BOX, CELL_PX, PARTS, WHEEL
from railzoo.engine.adapt.teacher import CELLS, CHANNELS, PROBE, Dinov2, Probe

STEPS, BATCH, RIDGE = 800, 512, 0.1
ALIASES = {
    "frame": "side frame",
    "primary spring": "spring group",
    "bolster spring": "spring group",
}
CROP, WHEELS_PX = (448, 224), (48, 160)
REAL_CROPS, SIMULATED_TRAINS = 2, 24  # of each frame; and trains, with six crops of each
INDIA_STRETCH, INDIA_WHEEL_PX = 1.3, 107  # its frames were squeezed to a square


def label_of(name):
    name = ALIASES.get(name, name)
    return 1 + PARTS.index(name) if name in PARTS else 0


def real_scenes(india):
    """Each frame with its class map and its wheels' diameter."""
    coco = COCO(india / "train.json")
    for entry in coco.imgs.values():
        image = cv2.imread(str(india / entry["file_name"]), cv2.IMREAD_COLOR_RGB)
        class_map = np.zeros(image.shape[:2], np.uint8)
        for part in sorted(
            coco.imgToAnns[entry["id"]], key=lambda part: -np.prod(part["bbox"][2:])
        ):
            class_map[coco.annToMask(part) > 0] = label_of(coco.cats[part["category_id"]]["name"])
        size = round(INDIA_STRETCH * image.shape[1]), len(image)
        class_map = cv2.resize(class_map, size, interpolation=cv2.INTER_NEAREST_EXACT)
        yield from [(cv2.resize(image, size), class_map, INDIA_WHEEL_PX)] * REAL_CROPS


def simulated_scenes(rng):
    for number in range(SIMULATED_TRAINS):
        train = build_train(rng, ("coach", "hauled", "freight")[number % 3], 1, 0, 0)
        film = Film(train, rng, (768, 432), 6.5, True, 0.005)
        labels = np.array([0, *(label_of(piece.name) for piece in film.pieces), 0], np.uint8)
        wheel_m = max(np.ptp(p.bounds[:, 1]) for p in film.pieces if p.name == "wheel")
        places = [bogie.x_m + rng.uniform(-2, 2) for bogie in train.bogies * 2]
        for x_m in [*places, *rng.uniform(0.3, 0.7, 2) * train.length_m]:
            owners, _ = film.labels(x_m, np.zeros(2))
            yield film.frame(x_m, 0, np.zeros(2)), labels[owners], wheel_m * film.px_per_m(0)


def crop(image, class_map, wheel_px, rng):
    """At another scale, slant and light, and often with the wheels in shadow."""
    zoom = np.exp(rng.uniform(*np.log(WHEELS_PX))) / wheel_px
    stretch = np.exp(rng.uniform(-0.25, 0.25)) * rng.choice([-1, 1])
    linear = zoom * np.array([[stretch, rng.normal(0, 0.06)], [rng.normal(0, 0.03), 1]])
    on_parts = np.argwhere(class_map)[:, ::-1]
    middle = rng.uniform(0.2, 0.8, 2) * class_map.shape[::-1]
    if len(on_parts) and rng.random() < 0.85:
        middle = rng.choice(on_parts) + rng.normal(0, (60, 30)) / zoom
    shade = cv2.GaussianBlur(np.float32(class_map <= 1), (0, 0), 1.5)[..., None]
    shade[: on_parts[:, 1].min(initial=len(image))] = 0
    image = image * (1 - shade * rng.uniform(0, 0.85) * (rng.random() < 0.5))
    grey = image.mean(2, keepdims=True)
    coloured = grey + rng.uniform(0, 1) * (image[..., rng.permutation(3)] - grey)
    image = (255 * (coloured / 255) ** np.exp(rng.uniform(-0.2, 0.9))).astype(np.uint8)
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.4))
    matrix = np.column_stack([linear, np.divide(CROP, 2) - linear @ middle])
    class_map = cv2.warpAffine(class_map, matrix, CROP, flags=cv2.INTER_NEAREST)
    return cv2.warpAffine(image, matrix, CROP), class_map, zoom * wheel_px


def fit_probe(features, class_maps, wheels_px):
    """From each crop's features, class map and wheel diameter."""
    torch.manual_seed(0)
    masks = functional.one_hot(torch.from_numpy(np.stack(class_maps)).long(), 1 + len(PARTS))
    cells = functional.avg_pool2d(masks.permute(0, 3, 1, 2).float(), CELL_PX)
    targets = functional.pixel_unshuffle(cells, CELLS).permute(0, 2, 3, 1)
    targets, features = targets.reshape(-1, 1 + len(PARTS), CELLS**2), features.view(-1, CHANNELS)
    shares, probe = targets.mean(2), Probe()

    odds = 1 + 3 * (1 - shares[:, 0]) + 10 * shares[:, AXLE_BOX]
    optimizer = torch.optim.AdamW(probe.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, STEPS)
    for batch in torch.multinomial(odds, STEPS * BATCH, True).view(STEPS, BATCH):
        heads = probe(functional.dropout(features[batch].float(), 0.2))
        optimizer.zero_grad()
        sum(functional.cross_entropy(logits, targets[batch]) for logits in heads).backward()
        optimizer.step()
        schedule.step()

    on_wheel = shares[:, WHEEL] + shares[:, AXLE_BOX] > 0.5
    sizes = torch.tensor(wheels_px).float().log().repeat_interleave(len(shares) // len(wheels_px))
    inputs, sizes = features[on_wheel].float(), sizes[on_wheel]
    centred = inputs - inputs.mean(0)
    damped = centred.T @ centred + RIDGE * len(inputs) * torch.eye(CHANNELS)
    weight = torch.linalg.solve(damped, centred.T @ sizes)
    bias = sizes.mean() - inputs.mean(0) @ weight
    probe.log_wheel_px.load_state_dict({"weight": weight[None], "bias": bias[None]})
    return probe


def main(india):
    rng, backbone = np.random.default_rng(0), Dinov2()
    crops = [crop(*scene, rng) for scene in [*real_scenes(india), *simulated_scenes(rng)]]
    images, class_maps, wheels_px = zip(*crops, strict=True)
    features = torch.stack([backbone(image).half() for image in images])
    save_file(fit_probe(features, class_maps, wheels_px).state_dict(), PROBE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
