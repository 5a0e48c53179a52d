"""Train the fast bogie model on a site's carried labels, and describe the site in its card."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from railzoo.annotations.labelme import IGNORE
from railzoo.annotations.prelabels import PreLabel, PreLabelledImage, write_prelabels
from railzoo.bogie.card import PartCard
from railzoo.bogie.findings import Examination
from railzoo.bogie.site.carrying import chosen_bands, labelled_view
from railzoo.bogie.site.faults import with_faults
from railzoo.bogie.site.site import Footage, Site
from railzoo.bogie.site.stitching import Band
from railzoo.core.card import SITE_FORMAT
from railzoo.core.masks import FOREIGN
from railzoo.engine.adapt.views import SiteViews
from railzoo.engine.training import fit

MAX_VIEWS, VAL_VIEWS = 120, 4
FAULTY_EVERY = 4  # views. The classifier learns from those; the segmenter gets fresh faults too
LEAST_CONFIDENCE, CONFIDENCE_MARGIN = 0.65, 0.08  # the second below what is usual at the site
SEGMENTER_SHARE = 0.97
OPTIONS = {
    "model.start_from": "shipped",
    "trainer.max_epochs": 1,  # so few views could not choose among several
    "trainer.limit_train_batches": 1.0,
    "trainer.enable_progress_bar": False,
    "data.workers": 0,
    "segmenter.share": SEGMENTER_SHARE,
}
SEGMENTER = {"data": f"{SiteViews.__module__}.{SiteViews.__name__}", "data.crop": [224, 128]}
NOTES = {"limits": "For one camera. Its labels are a model's, and no real fault has been tested."}


def fit_student(site: Site, work: Path, max_images: int) -> Path:
    """Write labelled views into the empty folder `work`, train there, and return the run."""
    chosen = chosen_bands(site, MAX_VIEWS + VAL_VIEWS)
    held_out = range(2, len(chosen), max(len(chosen) // VAL_VIEWS, 5))
    splits = {
        "train": [each for n, each in enumerate(chosen) if n not in held_out],
        "val": [chosen[n] for n in held_out],
    }
    for split, bands in splits.items():
        classes = [*site.classes, FOREIGN, IGNORE]
        write_prelabels(work / "views" / split, _images(site, bands), classes)
    first = round(SEGMENTER_SHARE * max_images)
    options = OPTIONS | {
        "max_images": max_images,
        "data.epoch_images": max_images - first,
        "segmenter.options": SEGMENTER | {"data.epoch_images": first},
    }
    return fit("bogie/fast", work / "views", work / "run", options)


def site_card(card: PartCard, site: Site) -> PartCard:
    """The trained model's card, with the site's viewpoint and its types' layouts."""
    layouts = [
        kind.template.layout(name, card.classes)
        for name, kind in zip(site.names, site.types, strict=True)
    ]
    titles = ", ".join(footage.reader.title for footage in site.footage)
    return replace(
        card,
        format=SITE_FORMAT,
        notes=NOTES,
        min_confidence=LEAST_CONFIDENCE,
        spec=replace(card.spec, layouts=layouts),
        viewpoint=site.camera.viewpoint,
        training=card.training | {"data": f"{titles} (model-labelled)"},
    )


def confidence_limit(examinations: Sequence[Examination]) -> float:
    """Below which the model is unsure. Labels that a model drew leave it less sure at best."""
    confidences = [bogie.confidence or 0 for run in examinations for bogie in run.bogies]
    usual = float(np.median(confidences or [0]))
    return round(min(max(usual - CONFIDENCE_MARGIN, LEAST_CONFIDENCE), 0.8), 3)


def _images(site: Site, bands: Sequence[tuple[Footage, Band]]) -> Iterator[PreLabelledImage]:
    """Each view as it is, and some of those that show a bogie once more with faults."""
    rng = np.random.default_rng(0)
    for number, (footage, band) in enumerate(bands):
        sound = labelled_view(site, footage, band)
        views = {"sound": sound}
        if sound.parts and number % FAULTY_EVERY == 0:
            views["faulty"] = with_faults(sound, rng)
        for state, view in views.items():
            masks = [*view.parts, (IGNORE, view.ignored)]
            labels = [PreLabel.from_mask(name, mask) for name, mask in masks if mask.any()]
            name = f"{state}_{site.footage.index(footage)}_{band.index:06d}"
            yield PreLabelledImage(name, view.image, labels)
