"""Fits a random forest to a table whose first column is the class."""

import argparse

import numpy as np  # type: ignore[import]
from sklearn.ensemble import RandomForestClassifier  # type: ignore[import]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", required=True)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--max-depth", type=int, default=None)
    args = parser.parse_args()
    table = np.loadtxt(args.train, delimiter=",")
    forest = RandomForestClassifier(n_estimators=args.trees, max_depth=args.max_depth, random_state=0)
    forest.fit(table[:, 1:], table[:, 0])
    print(forest.feature_importances_)


if __name__ == "__main__":
    main()
