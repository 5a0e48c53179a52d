"""A train whose parts have colours of their own, a camera to film it, and a teacher to read them.

They stand in for real footage and DINOv2, so that all that is built on a teacher is tested with
no download.
"""

import cv2
import numpy as np

from railzoo.bogie.site.axles import CELL_PX, PATCH_PX, Reading
from railzoo.io.video import write_video

COLOURS = np.array([(40, 60, 230), (230, 40, 40), (40, 200, 60), (230, 220, 40)], np.float32)
WHEEL, BOX, FRAME, SPRING = COLOURS.tolist()
RADIUS, AXLE_ROW, ROWS, WHEELBASE = 48, 230, 340, 210
# The middle and the axles of each bogie. Across the second gap, axles are a wheelbase apart.
BOGIES = [(900, 2), (1700, 2), (2120, 2), (2900, 2), (3600, 3), (4600, 3)]
LENGTH, NO_SPRING = 5500, 2


def texture(shape, seed):
    noise = np.random.default_rng(seed).normal(110, 300, shape)
    return np.dstack([cv2.GaussianBlur(noise, (0, 0), 3).clip(20, 220)] * 3).astype(np.uint8)


def axles_of(middle, count):
    return [round(middle + WHEELBASE * (n - (count - 1) / 2)) for n in range(count)]


def draw_train(bogies=BOGIES):
    """Its picture, black where the background shows. Bogie `NO_SPRING` lacks its spring."""
    image = np.zeros((ROWS, LENGTH, 3), np.uint8)
    image[:150] = texture((150, LENGTH), 1)
    for number, (middle, count) in enumerate(bogies):
        axles = axles_of(middle, count)
        for x in axles:
            cv2.circle(image, (x, AXLE_ROW), RADIUS, WHEEL, -1)
        cv2.rectangle(image, (axles[0] - 30, 180), (axles[-1] + 30, 212), FRAME, -1)
        for x in axles:
            cv2.circle(image, (x, AXLE_ROW), 16, BOX, -1)
        if count == 2 and number != NO_SPRING:
            cv2.rectangle(image, (middle - 30, 213), (middle + 30, 255), SPRING, -1)
    return image


def camera(degrees, size):
    """From the side of the train, with x = 0 before the camera, to the pixels of a frame."""
    focal, turn = 0.85 * max(size), np.radians(degrees)
    lens = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    return lens @ np.array([[np.cos(turn), 0, 0], [0, 1, -ROWS / 2], [np.sin(turn), 0, 560]])


def film(path, train, degrees=25, size=(384, 256), turns=0, mirrored=False):
    """It moves to the left by 60 of its pixels a frame."""
    backdrop, matrix = texture(size[::-1], 2), camera(degrees, size)

    def frames():
        for x in range(400, LENGTH - 400, 60):
            image = cv2.warpPerspective(train, matrix @ [[1, 0, -x], [0, 1, 0], [0, 0, 1]], size)
            image = np.where(image.max(2, keepdims=True) > 15, image, backdrop)
            yield np.ascontiguousarray(np.rot90(image[:, :: -1 if mirrored else 1], turns))

    write_video(path, frames(), 13, 1.5)
    return path


def teacher(image):
    below, right = (-side % PATCH_PX for side in image.shape[:2])
    pixels = np.pad(image, ((0, below), (0, right), (0, 0)))
    masks = np.dstack([cv2.inRange(pixels, colour - 60, colour + 60) for colour in COLOURS])

    def pooled(side):
        return cv2.resize(masks, None, None, 1 / side, 1 / side, cv2.INTER_AREA) / np.float32(255)

    parts, patches = pooled(CELL_PX), pooled(PATCH_PX)
    widest = cv2.dilate(parts[..., 0], np.ones((1, 3))).sum(0).max()  # a wheel, less its frame
    features = np.dstack([patches, 1 - patches.sum(2)])
    chances = np.dstack([1 - parts.sum(2), parts])
    return Reading(features, chances, np.full(parts.shape[:2], max(1.6 * CELL_PX * widest, 20)))
