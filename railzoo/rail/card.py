"""What travels with a detector's weights."""

from railzoo.core.card import Card, StripPlan


class ModelCard(Card, kw_only=True):
    """The card of a detector."""

    task: str = "detection"
    classes: list[str]
    plan: StripPlan
    not_defects: list[str] = []  # classes that reports keep apart, such as dirt and joints
