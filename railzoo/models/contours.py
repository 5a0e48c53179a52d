"""Active contours with a shape prior: the bogie paper's baseline without a network."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from railzoo.core.boxes import clusters
from railzoo.core.detections import Array
from railzoo.core.masks import IGNORED, MaskSample, window_of
from railzoo.models.network import as_pixels
from railzoo.models.segmenters import Segmenter

PRIOR_SIZE = (320, 128)  # each prior is stored at this size, beside its true one
SEARCH_WIDTH = 192
MIN_PARTS = 3  # of a prior
ZOOMS = np.geomspace(0.78, 1.28, 7)
MIN_MATCH, MAX_BOGIES, SURE_LOGIT = 0.3, 3, 8.0


class ActiveContours(Segmenter):
    """Lays the most like labelled bogie over the image, then lets each outline find its edge.

    Args:
        priors: How many labelled bogies are kept.
        steps: Of the geodesic contour.
        band: How far an outline may leave its prior, in pixels.
    """

    no_export = "its contours are not a network"
    edges: Tensor
    maps: Tensor
    sizes: Tensor

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 3,
        priors: int = 12,
        steps: int = 3,
        band: int = 1,
    ) -> None:
        super().__init__(num_classes, in_channels)
        self.steps, self.band = steps, band
        self.register_buffer("edges", torch.zeros(priors, *PRIOR_SIZE[::-1]))
        self.register_buffer("maps", torch.zeros(priors, *PRIOR_SIZE[::-1], dtype=torch.uint8))
        self.register_buffer("sizes", torch.zeros(priors, 2))

    def fit_priors(self, samples: Sequence[MaskSample]) -> None:
        bogies = []
        for index in np.random.default_rng(0).permutation(len(samples))[: 10 * len(self.sizes)]:
            sample = samples[index]
            whole, edges = sample.parts.whole_in(sample.class_map.shape), _edges(sample.image)
            for own in (c for c in clusters(sample.parts.boxes) if len(c) >= MIN_PARTS):
                xyxy = sample.parts.boxes.xyxy[own]
                window = window_of([*xyxy[:, :2].min(0) - 4, *xyxy[:, 2:].max(0) + 4])
                flaws = 9 * (~whole[own]).sum() + (sample.conditions[own] > 0).sum()
                bogies.append((flaws, edges[window], sample.class_map[window] % IGNORED))
        bogies.sort(key=lambda bogie: bogie[0])
        for n, (_, edges, classes) in enumerate(bogies[: len(self.sizes)]):
            self.sizes[n] = torch.tensor(edges.shape[::-1])
            self.edges[n] = torch.from_numpy(cv2.resize(edges, PRIOR_SIZE))
            self.maps[n] = torch.from_numpy(_resized(classes, PRIOR_SIZE))

    def forward(self, images: Tensor) -> Tensor:
        pixels = as_pixels(self.prepared(images))
        maps = torch.from_numpy(np.stack([self._segment(image) for image in pixels]))
        chosen = torch.nn.functional.one_hot(maps.long(), self.num_classes)
        return SURE_LOGIT * chosen.permute(0, 3, 1, 2).to(images.device)

    def _segment(self, image: Array) -> Array:
        from skimage.segmentation import morphological_geodesic_active_contour as evolve

        edges = _edges(image)
        prior = self._place(edges)
        result, stopping = np.zeros_like(prior), 1 / np.sqrt(1 + 4 * edges**2)
        reach = np.ones((2 * self.band + 1,) * 2, np.uint8)
        for label in np.unique(prior[prior > 0]):
            x, y, w, h = cv2.boundingRect((prior == label).astype(np.uint8))
            window = window_of((x - 4, y - 4, x + w + 4, y + h + 4))
            start = (prior[window] == label).astype(np.uint8)
            moved = evolve(stopping[window], self.steps, start, smoothing=0).astype(np.uint8)
            result[window][(moved & cv2.dilate(start, reach) | cv2.erode(start, reach)) > 0] = label
        return result

    def _place(self, edges: Array) -> Array:
        """The priors that match best, in either direction and partly out of view if need be."""
        shrink, room = min(1, SEARCH_WIDTH / edges.shape[1]), edges.shape[1] // 2
        wide = cv2.copyMakeBorder(
            edges, 8, 8, room, room, cv2.BORDER_CONSTANT, value=float(edges.mean())
        )
        small = cv2.resize(wide, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        matches = []
        for n, size in enumerate(self.sizes.float().cpu().numpy()):
            for zoom, way in ((zoom, way) for zoom in ZOOMS for way in (1, -1)):
                shape = np.rint(size * zoom * shrink).astype(int)
                if (shape > 1).all() and (shape <= small.shape[::-1]).all():
                    shown = self.edges[n].float().cpu().numpy()[:, ::way]
                    template = cv2.resize(shown, shape, interpolation=cv2.INTER_AREA)
                    fits = cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
                    _, fit, _, corner = cv2.minMaxLoc(fits)
                    matches.append((fit, n, way, np.divide([*corner, *shape], shrink).astype(int)))
        canvas, placed = np.zeros(wide.shape, np.uint8), 0
        for fit, n, way, (x, y, w, h) in sorted(matches, key=lambda match: -match[0]):
            under = canvas[y : y + h, x : x + w]
            if fit >= MIN_MATCH and placed < MAX_BOGIES and not canvas[:, x : x + w].any():
                under[:] = _resized(self.maps[n].cpu().numpy()[:, ::way], under.shape[::-1])
                placed += 1
        return canvas[8:-8, room:-room]


def _edges(image: Array) -> Array:
    logs = np.log(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) + np.float32(8))
    smooth = cv2.GaussianBlur(logs, (0, 0), 0.8)
    return np.asarray(np.sqrt(cv2.magnitude(*(cv2.Sobel(smooth, -1, n, 1 - n) for n in (0, 1)))))


def _resized(classes: Array, size: tuple[int, ...]) -> Array:
    return cv2.resize(classes, size, interpolation=cv2.INTER_NEAREST_EXACT)
