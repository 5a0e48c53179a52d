import numpy as np

from railzoo.models.filters import dark_patches


def test_a_dark_patch_is_found_but_not_a_dark_band_or_a_change_of_light():
    grey = np.random.default_rng(0).normal(160, 3, (600, 80))
    grey[:, 10:20] *= 0.4
    grey *= np.linspace(0.6, 1.2, 600)[:, None]
    grey[300:312, 40:48] *= 0.5
    xyxy, _ = dark_patches(grey)
    np.testing.assert_allclose(xyxy, [[40, 300, 48, 312]], atol=1)
