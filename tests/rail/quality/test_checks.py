import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from railzoo.io.images import ImageReader
from railzoo.rail.continuity import SeamJudge
from railzoo.rail.findings import RailRecord
from railzoo.rail.geometry import Rail
from railzoo.rail.quality.checks import check_strip
from railzoo.rail.strips import Strip


def odd_strip(seed, length, unit):
    """A noisy head of any brightness under a few boxes of any size and grey."""
    rng, width = np.random.default_rng(seed), round(1.6 * unit)
    pixels = rng.normal(rng.uniform(0, 40), rng.choice([0, 2, 12]), (length, width))
    pixels[:, width // 5 : -width // 5] += rng.uniform(0, 220)
    for _ in range(rng.integers(5)):
        top, bottom = np.sort(rng.integers(-length // 4, 1.25 * length + 1, 2).clip(0))
        left, right = np.sort(rng.integers(-width // 2, 1.5 * width, 2).clip(0))
        pixels[top:bottom, left:right] = rng.choice([0, 6, 128, 255])
    rail = Rail(0.0, 1.0) if rng.random() < 0.2 else Rail(0.2, 0.8)
    return Strip(pixels.clip(0, 255).astype(np.uint8), 0, (1, 1), rail, (width, length))


@given(st.integers(0, 10**6), st.integers(1, 600), st.sampled_from([10, 20, 84, 200]))
def test_whatever_a_strip_holds_the_results_lie_within_its_frame(seed, length, unit):
    strip = odd_strip(seed, length, unit)
    across = np.array([[0, length / 2, 1.6 * unit, length / 2 + 1]])
    check = check_strip(strip, unit, ImageReader(strip.pixels), across)
    lines = [0, *(line for _, *span in check.blind for line in span), length]
    assert lines == sorted(lines)
    record = RailRecord(
        frame="f", length_px=length, head=strip.head, follows=True, appearance=check.appearance
    )
    judge = SeamJudge()
    records = judge.add(record) + judge.add(record) + judge.finish()
    assert len(records) == 2
    boxes = [patch[1:] for patch in check.damage] + [box[2] for r in records for box in r.boxes]
    for left, top, right, bottom in boxes:
        assert 0 <= left < right <= strip.frame_size[0]
        assert 0 <= top < bottom <= length
