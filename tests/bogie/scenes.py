"""A textured strip that passes a textured scene: a train for tests that run no network."""

from functools import partial

import cv2
import numpy as np

from railzoo.io.video import VideoFrame

WIDTH, HEIGHT, FPS, LENGTH = 256, 96, 30, 8  # the train is so many pictures long
RNG = np.random.default_rng(0)


def texture(width):
    return cv2.resize(RNG.integers(30, 220, (HEIGHT // 8, width // 8), np.uint8), (width, HEIGHT))


SCENERY, TRAIN = texture(WIDTH), texture(LENGTH * WIDTH)


def scene(front, backdrop=SCENERY):
    """The picture with the train's front at column `front`."""
    columns = np.arange(WIDTH) - int(front) + TRAIN.shape[1]
    covered = (columns >= 0) & (columns < TRAIN.shape[1])
    image = backdrop.copy()
    image[16:80, covered] = TRAIN[16:80, columns[covered]]
    return image


def passing(step=12, **more):
    return [
        scene(front, **more) for front in range(-20 * step, (LENGTH + 1) * WIDTH + 20 * step, step)
    ]


def noisy(level, spread):
    return np.clip(level + RNG.normal(0, spread, SCENERY.shape), 0, 255).astype(np.uint8)


def as_frames(images, seconds=None):
    def pixels(image, width, colour):
        return cv2.resize(image, (width, HEIGHT * width // WIDTH), interpolation=cv2.INTER_AREA)

    for n, image in enumerate(images):
        at = seconds[n] if seconds else n / FPS
        yield VideoFrame(n, n, at, (WIDTH, HEIGHT), partial(pixels, image))
