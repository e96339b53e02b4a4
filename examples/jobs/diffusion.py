"""Random walk on a cubic lattice: a serial program whose memory is the lattice."""

import argparse
import random


def distinct_sites(side: int, steps: int, generator: random.Random) -> int:
    cells = side**3
    # Multiplying a non-zero byte touches every page, which bytearray(cells) would not.
    unvisited = bytearray(b"\1") * cells
    moves = (1, -1, side, -side, side * side, -side * side)
    position = cells // 2
    visited = 0
    for _ in range(steps):
        position = (position + generator.choice(moves)) % cells
        visited += unvisited[position]
        unvisited[position] = 0
    return visited


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    generator = random.Random(parser.parse_args().seed)
    side = generator.randint(660, 730)
    steps = generator.randint(6_000_000, 9_000_000)
    print(f"side {side}: {distinct_sites(side, steps, generator)} distinct sites in {steps} steps")


if __name__ == "__main__":
    main()
