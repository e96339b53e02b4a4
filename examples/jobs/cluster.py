"""Cluster a sample of events in three stretches: it loads, computes, and waits for an archive."""

import argparse
import mmap
import os
import random
import time
from pathlib import Path

BLOCK = 128 << 10
SAMPLE = 8 << 10
CENTRES = 12
POINTS = 20_000
Point = tuple[float, ...]


def read_sample(table: int, offset: int, block: mmap.mmap) -> bytes:
    os.preadv(table, [block], offset)
    return block[:SAMPLE]


def load(path: Path, count: int, generator: random.Random) -> list[bytes]:
    # Past the cache, as from a file server. Such reads need a buffer that starts a page.
    table = os.open(path, os.O_RDONLY | os.O_DIRECT)
    block = mmap.mmap(-1, BLOCK)
    blocks = path.stat().st_size // BLOCK
    return [read_sample(table, generator.randrange(blocks) * BLOCK, block) for _ in range(count)]


def parse(sample: bytes) -> Point:
    return tuple(byte / 255 for byte in bytes.fromhex(sample.split(b"\n")[1][-16:].decode()))


def distance(one: Point, other: Point) -> float:
    return sum((a - b) ** 2 for a, b in zip(one, other))


def assign(points: list[Point], centres: list[Point]) -> list[list[Point]]:
    groups: list[list[Point]] = [[centre] for centre in centres]
    for point in points:
        distances = [distance(point, centre) for centre in centres]
        groups[distances.index(min(distances))].append(point)
    return groups


def centre_of(group: list[Point]) -> Point:
    return tuple(sum(sorted(axis)) / len(group) for axis in zip(*group))


def fit(points: list[Point], rounds: int) -> list[Point]:
    centres = points[:CENTRES]
    for _ in range(rounds):
        centres = [centre_of(group) for group in assign(points, centres)]
    return centres


def await_archive(seconds: int) -> None:
    """Stands for polling a remote service."""
    for _ in range(seconds):
        time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--blocks", type=int, required=True)
    parser.add_argument("--rounds", type=int, required=True)
    parser.add_argument("--wait", type=int, required=True)
    arguments = parser.parse_args()
    samples = load(arguments.table, arguments.blocks, random.Random(1))
    centres = fit([parse(sample) for sample in samples[:POINTS]], arguments.rounds)
    await_archive(arguments.wait)
    print(*centres, sep="\n")


if __name__ == "__main__":
    main()
