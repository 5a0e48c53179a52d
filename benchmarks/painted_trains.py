"""Paint faults through the frames of a real video, with strokes that training does not use."""

import cv2
import numpy as np

from railzoo.bogie.site.perspective import warped
from railzoo.bogie.site.registering import Placement, edges, place
from railzoo.bogie.site.viewpoint import VIEW_SIZE, WHEEL_PX, WIDTH
from railzoo.io.video import write_video

FAULTS = ("spring gone", "axle box gone", "hanging rod", "lodged object")


def patch(fault, template, rng):
    """Colours and their cover, in the pixels of the type's picture."""
    image, owners = template.image.astype(np.float32), template.owners

    def part(name):
        return owners == 1 + rng.choice([n for n, own in enumerate(template.names) if own == name])

    steel, cover = np.percentile(image[part("side frame")], 60, 0), np.zeros(owners.shape, np.uint8)
    rows, columns = np.indices(owners.shape)[..., None]
    grain = cv2.GaussianBlur(rng.normal(1, 0.5, owners.shape), (0, 0), 1.5)[..., None]
    if fault == "spring gone":  # a dark opening, a little lighter at its seat
        x, y, width, height = cv2.boundingRect(part("spring group").astype(np.uint8))
        cv2.rectangle(cover, (x, y, width, height), 1, -1)
        colours = steel * (0.15 + 0.25 * (rows - y).clip(0) / height)
    elif fault == "axle box gone":  # the wheel's own shade, around the bare journal
        box = part("axle box")
        y, x = np.argwhere(box).mean(0)
        cv2.circle(cover, (int(x), int(y)), int(1.25 * np.sqrt(box.sum() / np.pi)), 1, -1)
        journal = np.hypot(rows - y, columns - x) < 0.06 * WHEEL_PX
        colours = np.median(image[part("wheel")], 0) * np.where(journal, 0.5, 1)
    else:
        frame = np.argwhere(part("side frame"))
        y, x = rng.choice(frame[np.abs(frame[:, 1] - frame[:, 1].mean()) < WHEEL_PX]).tolist()
        if fault == "hanging rod":  # round, bent once, of the frame's steel, down to the rail
            low = np.argwhere(part("wheel"))[:, 0].max()
            knee = x + rng.integers(-20, 21), (y + low) // 2
            points = np.array([(x, y), knee, (knee[0] + rng.integers(-35, 36), low)], np.int32)
            cv2.polylines(cover, [points], False, 1, 6)
            colours = steel * (0.7 + 0.2 * cv2.distanceTransform(cover, cv2.DIST_L2, 3)[..., None])
        else:  # a stone, a block of wood or a rag, lit from above
            sides = WHEEL_PX * rng.uniform((0.25, 0.18), (0.4, 0.3))
            corners = cv2.boxPoints(((x, y), sides.tolist(), rng.uniform(-40, 40)))
            cv2.fillPoly(cover, [corners.astype(np.int32)], 1)
            colour = rng.choice([(120, 118, 112), (125, 90, 55), (50, 70, 120), (45, 45, 45)])
            colours = colour * (1 - 0.3 * (rows - y) / sides[1]).clip(0.5, 1.4)
    return (colours * grain).astype(np.float32), cv2.blur(cover.astype(np.float32), (3, 3))


def paint_video(site, count, seed, path):
    """Write the site's video with `count` faults. Returns each one's name and its bogie's time."""
    (footage,), rng = site.footage, np.random.default_rng(seed)
    indices, seconds, travels = np.array(
        [(b.index, b.seconds, b.travel_px) for b in footage.bands]
    ).T
    lefts, order = -footage.start - travels, np.argsort(-travels)
    whole = [(k, m) for k, m in site.bogies if WIDTH / 2 < m.at.left < len(footage.columns) - WIDTH]
    faults, truth = [], []
    for number, chosen in enumerate(rng.permutation(len(whole))[:count], seed):
        (kind, member), name = whole[chosen], FAULTS[number % len(FAULTS)]
        faults.append((kind.template, member.at, patch(name, kind.template, rng)))
        middle = member.at.left + kind.template.owners.shape[1] / 2
        truth.append((name, np.interp(middle - WIDTH / 2, lefts[order], seconds[order])))

    def frames():
        for frame in footage.reader:
            image, left = frame.pixels(frame.size[0], True), np.interp(frame.index, indices, lefts)
            for template, at, layers in faults:
                if -template.owners.shape[1] < at.left - left < WIDTH:
                    target = edges(warped(frame, footage.viewpoint.to_view, VIEW_SIZE))
                    here = place(
                        template.edges, target, Placement(int(at.left - left), at.top, False)
                    )
                    shift = np.array([[1, 0, here.left], [0, 1, here.top], [0, 0, 1]])
                    matrix = np.diag([frame.size[0]] * 2 + [1]) @ footage.viewpoint.to_frame @ shift
                    colours, cover = (cv2.warpPerspective(a, matrix, frame.size) for a in layers)
                    image = cv2.blendLinear(
                        colours.clip(0, 255).astype(np.uint8), image, cover, 1 - cover
                    )
            yield image

    write_video(
        path, frames(), round((indices[-1] - indices[0]) / (seconds[-1] - seconds[0]), 2), 0.3
    )
    return truth
