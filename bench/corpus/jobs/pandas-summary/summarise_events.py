"""Counts and sums events by a column, a chunk at a time."""

import argparse

import pandas as pd  # type: ignore[import]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("events")
parser.add_argument("--by", default="item")
parser.add_argument("--chunk-rows", type=int, default=1_000_000)
parser.add_argument("--out", default="summary.csv")
args = parser.parse_args()

chunks = pd.read_csv(args.events, chunksize=args.chunk_rows)
parts = [chunk.groupby(args.by)["value"].agg(["count", "sum"]) for chunk in chunks]
pd.concat(parts).groupby(level=0).sum().to_csv(args.out)
