"""Principal components of random Fourier features."""

import argparse

import numpy as np  # type: ignore[import]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("matrix")
parser.add_argument("--features", type=int, default=128)
parser.add_argument("--dtype", default="float64")
parser.add_argument("--components", type=int, default=10)
args = parser.parse_args()

data = np.load(args.matrix).astype(args.dtype)
weights = np.random.default_rng(0).normal(size=(data.shape[1], args.features)).astype(args.dtype)
features = np.cos(data @ weights)
features -= features.mean(axis=0)
left, singular, _ = np.linalg.svd(features, full_matrices=False)
np.save("scores.npy", left[:, :args.components] * singular[:args.components])
