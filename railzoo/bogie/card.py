"""What travels with the weights of a model that outlines parts."""

from railzoo.bogie.site.viewpoint import Viewpoint
from railzoo.core.card import Card, PartSpec


class PartCard(Card, kw_only=True):
    """The card of a segmenter (`segmentation`), or of one with a classifier (`classification`)."""

    spec: PartSpec
    calibration: tuple[float, float] = (1, 0)  # slope and offset on the logit of being sound
    min_confidence: float = 0.8  # in a bogie's parts; the segmenter is above it where it is at home
    viewpoint: Viewpoint | None = None  # of a site model, which sees views instead of frames

    @property
    def classes(self) -> list[str]:
        return self.spec.classes

    @property
    def recipe(self) -> str:
        return "bogie/b-unet" if self.task == "segmentation" else "bogie/b-mhac"
