"""Clusters embeddings with k-means."""

import json
import sys

import numpy as np  # type: ignore[import]
from sklearn.cluster import KMeans  # type: ignore[import]

with open(sys.argv[1]) as file:
    params = json.load(file)

model = KMeans(
    params["n_clusters"], max_iter=params["max_iter"], algorithm=params["algorithm"], random_state=0)
np.save("labels.npy", model.fit_predict(np.load(params["embeddings"])))
