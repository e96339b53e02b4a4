"""Count the distinct 31-mers at the start of a genome. Memory grows with the bases read."""

import argparse
from pathlib import Path

K = 31


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genome", type=Path)
    parser.add_argument("bases", type=int)
    arguments = parser.parse_args()
    sequence = arguments.genome.read_text().split("\n")[1]
    kmers = {sequence[start:start + K] for start in range(arguments.bases)}
    repeated = sum(kmer[::-1] in kmers for kmer in kmers)
    print(f"{len(kmers)} distinct {K}-mers, {repeated} also present reversed")


if __name__ == "__main__":
    main()
