"""Trains an autoencoder by plain gradient descent."""

import argparse

import numpy as np  # type: ignore[import]
import torch  # type: ignore[import]
import yaml  # type: ignore[import]

from autoencoder import build

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--config", required=True)
with open(parser.parse_args().config) as file:
    config = yaml.safe_load(file)

torch.manual_seed(0)
data = torch.from_numpy(np.load(config["data"]["path"]))
model = build(data.shape[1], **config["model"])
training = config["training"]
for epoch in range(training["epochs"]):
    for rows in torch.randperm(len(data)).split(training["batch_size"]):
        loss = torch.nn.functional.mse_loss(model(data[rows]), data[rows])
        model.zero_grad()
        loss.backward()
        with torch.no_grad():
            for weights in model.parameters():
                weights -= training["learning_rate"] * weights.grad
    print(epoch, loss.item())
torch.save(model.state_dict(), "model.pt")
