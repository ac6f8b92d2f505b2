"""What every family of networks provides, so that one loop trains them all."""

from torch import nn


class Backbone(nn.Module):
    """One tensor for each input to N x `width` features.

    Attributes:
        hidden: The width of the head's hidden layer; 0 for a head that is linear.
        mixes_on_cpu: Whether it can be trained in bfloat16 on a CPU.
    """

    width: int
    hidden = 128
    mixes_on_cpu = True

    def load_pretrained(self) -> None:
        """Take in whatever weights of others the settings name."""

    def stem_parameters(self) -> list[nn.Parameter]:
        """Those that learn at the recipe's `stem_rate`."""
        return []
