"""Embeds patches of 8 by 8 pixels with a random convolutional network."""

import argparse
import tomllib

import numpy as np  # type: ignore[import]
import torch  # type: ignore[import]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("patches")
parser.add_argument("--batch-size", type=int, default=256)
parser.add_argument("--settings", default="model.toml")
args = parser.parse_args()
with open(args.settings, "rb") as file:
    network = tomllib.load(file)["network"]

torch.manual_seed(0)
channels = network["channels"]
dtype = getattr(torch, network["precision"])
model = torch.nn.Sequential(
    torch.nn.Conv2d(1, channels, 3, padding=1), torch.nn.ReLU(),
    torch.nn.Conv2d(channels, channels, 3, padding=1), torch.nn.ReLU(),
    torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()).to(dtype)
patches = torch.from_numpy(np.load(args.patches)).reshape(-1, 1, 8, 8).to(dtype)
with torch.no_grad():
    torch.save(torch.cat([model(batch) for batch in patches.split(args.batch_size)]), "embeddings.pt")
