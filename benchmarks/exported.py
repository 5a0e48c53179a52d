"""An exported model on a labelled split, from its files: accuracy and false alarms on clean rail.

python -m benchmarks.exported DATA SPLIT [MODEL]
"""

import argparse
from dataclasses import replace

import numpy as np

import railzoo
from railzoo.annotations.layouts import read_labelled, with_classes
from railzoo.metrics.evaluation import Evaluation, ImageResult
from tests.coco_reference import coco_figures


def predicted(model, image):
    """Breaks and head damage, which are found without the network, count as `defect`."""
    preds, classes = model.predict(image, min_score=0.01).detections, model.card.classes
    labels = np.where(preds.labels < len(classes), preds.labels, classes.index("defect"))
    return replace(preds, labels=labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("split")
    parser.add_argument("model", nargs="?")
    args = parser.parse_args()
    model = railzoo.load(args.model)
    card = model.card
    samples = with_classes(read_labelled(args.data), card.classes).split(args.split)
    frames = [ImageResult(predicted(model, s.image), s.target, s.crowds) for s in samples]
    evaluation = Evaluation(frames, card.classes)
    intervals = evaluation.intervals()
    for name, value in evaluation.figures(card.threshold).items():
        print(f"{name:24} {value:.4f} {np.round(intervals.get(name, []), 2)}")
    print(
        "pycocotools: mAP50 {:.4f}, mAP50_95 {:.4f}".format(
            *coco_figures(frames, len(card.classes))
        )
    )

    alarms = lines = 0
    for sample, scored in zip(samples, frames, strict=True):
        free = np.ones(sample.size[1], bool)
        for top, bottom in sample.target.xyxy[:, 1::2].astype(int):
            free[top : bottom + 1] = False
        found = scored.preds[scored.preds.scores >= card.threshold]
        defect = np.array(
            [card.classes[label] not in card.not_defects for label in found.labels], bool
        )
        alarms, lines = (
            alarms + free[found.centres[defect, 1].astype(int)].sum(),
            lines + free.sum(),
        )
    print(f"{alarms} false defects on {lines} lines with no labelled box")


if __name__ == "__main__":
    main()
