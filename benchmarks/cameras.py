"""Defects found on cameras that the model never saw, beside a filter that needs no training.

python -m benchmarks.cameras RSDDS SOUND_RAIL [--splits train val] [--model MODEL]

RSDDS is labelled. SOUND_RAIL holds photos without defects, so each one reported there is false.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.core.boxes import areas, intersections
from railzoo.core.detections import Detections
from railzoo.core.errors import NotInspectable
from railzoo.io.files import find_files
from railzoo.io.images import IMAGE_SUFFIXES, ImageReader
from railzoo.models.filters import dark_patches

SMALL_WIDTH_PX, BRIGHT_LEVEL, LEAST_WIDTH_PX = 55, 245, 4
MIN_SCORE, RESAMPLES = 0.2, 1000


def small_and_bright(grey, xyxy):
    """The strip at 55 px with its running band nearly clipped, and its boxes."""
    zoom = SMALL_WIDTH_PX / grey.shape[1]
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    gain = max(1, BRIGHT_LEVEL / np.median(small, axis=0).max())
    return cv2.convertScaleAbs(small, alpha=gain), xyxy * zoom


def model_defects(detector, image):
    preds = detector.predict(image, MIN_SCORE)
    is_defect = [name not in detector.card.not_defects for name in preds.names]
    return preds.detections[np.array(is_defect, bool)]


def filter_defects(grey):
    xyxy, masses = dark_patches(grey)
    return Detections.of(xyxy, np.zeros(len(masses)), masses)


def judge(preds, xyxy, least_width):
    """The best score on each true box that is wide enough, and the scores of the false boxes."""
    shared, own, true = intersections(preds.xyxy, xyxy), areas(preds.xyxy)[:, None], areas(xyxy)
    hits = (shared >= np.minimum(own, true) / 4) & (shared >= np.maximum(own, true) / 20)
    best = (hits * preds.scores[:, None]).max(0, initial=0)
    return best[xyxy[:, 2] - xyxy[:, 0] >= least_width], preds.scores[~hits.any(1)]


def rates(judged, threshold):
    """The share found, and false boxes a strip."""
    best, false = (np.concatenate(scores) for scores in zip(*judged, strict=True))
    return (best >= threshold).mean(), (false >= threshold).sum() / len(judged)


def threshold_at(judged, false_a_strip):
    false = np.sort(np.concatenate([scores for _, scores in judged]))[::-1]
    allowed = int(false_a_strip * len(judged) + 1e-9)
    return np.nextafter(false[allowed], np.inf) if allowed < len(false) else MIN_SCORE


def described(judged, threshold):
    draws = np.random.default_rng(0).integers(len(judged), size=(RESAMPLES, len(judged)))
    resampled = [rates([judged[n] for n in draw], threshold) for draw in draws]
    (found, false), ends = rates(judged, threshold), np.percentile(resampled, [2.5, 97.5], axis=0)
    return (
        f"{found:.3f} ({ends[0, 0]:.2f} to {ends[1, 0]:.2f}) found at "
        f"{false:.2f} ({ends[0, 1]:.2f} to {ends[1, 1]:.2f}) false a strip"
    )


def score_strips(title, detector, strips, least_width):
    ours = [judge(model_defects(detector, grey), xyxy, least_width) for grey, xyxy in strips]
    filtered = [judge(filter_defects(grey), xyxy, least_width) for grey, xyxy in strips]
    threshold = detector.card.threshold
    print(f"{title}: {len(strips)} strips, {sum(len(best) for best, _ in ours)} defects")
    print("  model, default threshold:", described(ours, threshold))
    equal = threshold_at(filtered, rates(ours, threshold)[1])
    print("  filter, equal false alarms:", described(filtered, equal))
    for false in 0.25, 0.5:
        found = [rates(each, threshold_at(each, false))[0] for each in (ours, filtered)]
        print(f"  at {false} false a strip: model {found[0]:.3f}, filter {found[1]:.3f}")


def score_sound(detector, folder):
    paths, counts = find_files(folder, IMAGE_SUFFIXES), []
    for path in paths:
        try:
            counts.append((model_defects(detector, path).scores >= detector.card.threshold).sum())
        except NotInspectable:
            continue
    print(f"sound: {len(counts)} of {len(paths)} photos inspected, {sum(counts)} false defects")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("rsdds", type=Path)
    parser.add_argument("sound", type=Path)
    parser.add_argument("--splits", nargs="+", default=["train", "val", "test"])
    parser.add_argument("--model")
    args = parser.parse_args()
    detector = railzoo.load(args.model)
    samples = [s for s in read_labelled(args.rsdds).samples if s.split in args.splits]
    strips = [(ImageReader(sample.image).grey(), sample.target.xyxy) for sample in samples]
    score_strips("as they are", detector, strips, 0)
    shrunk = [small_and_bright(*strip) for strip in strips]
    score_strips("small and bright", detector, shrunk, LEAST_WIDTH_PX)
    score_sound(detector, args.sound)


if __name__ == "__main__":
    main()
