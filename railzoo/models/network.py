"""What a task asks of any network."""

from torch import nn


class Network(nn.Module):
    """Built from its data's spec, as its first argument."""

    no_export = ""  # the reason, if it cannot be exported

    def load_pretrained(self) -> str | None:
        """Called when training starts, never on loading. Returns the weights' name."""
        return None
