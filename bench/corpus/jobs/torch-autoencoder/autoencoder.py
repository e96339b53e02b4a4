"""The network."""

from typing import Any

from torch import nn  # type: ignore[import]


def build(inputs: int, width: int, latent: int) -> Any:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, latent),
        nn.Linear(latent, width), nn.ReLU(), nn.Linear(width, inputs))
