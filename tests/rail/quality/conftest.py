import numpy as np
import pytest

from railzoo.rail.simulate.drawing import Camera


@pytest.fixture(scope="session")
def sound_frames():
    """Six frames of simulated rail with nothing on it. Its head lies from column 860 to 1188."""
    camera = Camera(np.random.default_rng(3))
    frames = np.array([camera.frame([], index)[0] for index in range(6)])
    frames.flags.writeable = False
    return frames


@pytest.fixture
def frame(sound_frames):
    return sound_frames[0].copy()
