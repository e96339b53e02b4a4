"""Makes the corpus's inputs from seeds: one large file of each kind, which is then cut to size."""

import array
import json
import random
import shutil
import struct
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

MB = 1_000_000
BASES = bytes(b"ACGT"[byte % 4] for byte in range(256))
QUALITIES = bytes(b"FFFFFFFFFFFF::,F"[byte % 16] for byte in range(256))
COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")
# Each reference is the start of one genome.
REFERENCES = {"small": 1 * MB, "medium": 3 * MB, "large": 9 * MB}
CHROMOSOME = 250_000
COLUMNS = 64

Records = Iterator[bytes]


def mutated(rng: random.Random, bases: bytes, changes: int) -> bytes:
    copy = bytearray(bases)
    for _ in range(changes):
        copy[rng.randrange(len(copy))] = BASES[rng.getrandbits(2)]
    return bytes(copy)


def chromosome(number: int) -> bytes:
    """Random bases, with diverged copies of a few elements so that some reads map to several places."""
    rng = random.Random(f"chromosome {number}")
    bases = bytearray(rng.randbytes(CHROMOSOME).translate(BASES))
    for _ in range(20):
        element = random.Random(rng.randrange(30)).randbytes(600).translate(BASES)
        start = rng.randrange(CHROMOSOME - len(element))
        bases[start:start + len(element)] = mutated(rng, element, 30)
    return bytes(bases)


def shared_genome() -> bytes:
    return b"".join(map(chromosome, range(min(REFERENCES.values()) // CHROMOSOME)))


def genome(_: random.Random) -> Records:
    for number in range(1000):
        bases = chromosome(number)
        yield b">chr%d\n" % number
        yield b"".join(bases[start:start + 80] + b"\n" for start in range(0, CHROMOSOME, 80))


def reads(rng: random.Random, length: Callable[[], int], error_rate: float) -> Records:
    source = shared_genome()
    while True:
        size = length()
        start = rng.randrange(len(source) - size)
        bases = mutated(rng, source[start:start + size], int(rng.uniform(0, 2 * error_rate) * size))
        if rng.getrandbits(1):
            bases = bases.translate(COMPLEMENT)[::-1]
        yield b"@r%x\n%s\n+\n%s\n" % (rng.getrandbits(48), bases, rng.randbytes(size).translate(QUALITIES))


def alignments(rng: random.Random, in_order: bool) -> Records:
    source = [chromosome(number) for number in range(REFERENCES["large"] // CHROMOSOME)]
    yield b"".join(b"@SQ\tSN:chr%d\tLN:%d\n" % (number, CHROMOSOME) for number in range(len(source)))
    span = CHROMOSOME - 150
    place = 0
    while True:
        place = place + rng.randrange(16) if in_order else rng.randrange(span * len(source))
        number, start = divmod(place, span)
        bases = mutated(rng, source[number][start:start + 150], 1)
        yield b"r%x\t%d\tchr%d\t%d\t%d\t150M\t*\t0\t0\t%s\t%s\n" % (
            rng.getrandbits(48), 16 * rng.getrandbits(1), number, start + 1, min(60, rng.getrandbits(7)),
            bases, rng.randbytes(150).translate(QUALITIES))


def intervals(rng: random.Random) -> Records:
    while True:
        start = rng.getrandbits(27)
        yield b"chr%d\t%d\t%d\n" % (rng.getrandbits(4), start, start + 50 + rng.getrandbits(10))


def family(rng: random.Random) -> Records:
    """Aligned sequences, each a changed copy of an earlier one."""
    members = [rng.randbytes(600).translate(BASES)]
    while True:
        members.append(mutated(rng, rng.choice(members), 25))
        yield b">s%d\n%s\n" % (len(members), members[-1])


def event_fields(rng: random.Random) -> Iterator[tuple[int, int, int, float, str]]:
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(3, 9))) for _ in range(5000)]
    while True:
        note = " ".join([words[int(5000 * rng.random() ** 3)] for _ in range(3)])
        yield rng.getrandbits(20), int(50_000 * rng.random() ** 2), rng.getrandbits(8), rng.random(), note


def events(rng: random.Random) -> Records:
    yield b"user,item,day,value,note\n"
    for fields in event_fields(rng):
        yield ("u%d,i%d,%d,%.4f,%s\n" % fields).encode()


def documents(rng: random.Random) -> Records:
    for user, item, day, value, note in event_fields(rng):
        found = {"user": user, "item": item, "day": day, "value": round(value, 4), "tags": note.split()}
        yield json.dumps(found).encode() + b"\n"


def points(rng: random.Random, columns: int) -> Iterator[tuple[int, list[float]]]:
    """Labelled points around ten overlapping centres."""
    centres = [[rng.gauss(0, 0.25) for _ in range(columns)] for _ in range(10)]
    while True:
        label = rng.randrange(10)
        yield label, [middle + rng.random() - rng.random() for middle in centres[label]]


def samples(rng: random.Random) -> Records:
    for label, values in points(rng, 20):
        yield (f"{label}" + ",%.4f" * 20 % tuple(values) + "\n").encode()


def matrix(rng: random.Random) -> Records:
    for _, values in points(rng, COLUMNS):
        yield array.array("f", values).tobytes()


def formula(rng: random.Random, terms: list[str]) -> str:
    return " + ".join(f"{rng.random():.3f} * {rng.choice(terms)} * {rng.choice(terms)}" for _ in range(4))


def c_source(rng: random.Random) -> Records:
    yield b"#include <math.h>\n"
    terms = ["x[i]", "y[i]", "x[i - 1]", "y[i + 1]", "s", "sin(s)"]
    while True:
        steps = "".join(
            f"  for (int i = 1; i < n; i++) {{\n    x[i] = {formula(rng, terms)};\n"
            f"    if (x[i] > s) s += {formula(rng, terms)};\n  }}\n" for _ in range(rng.randint(1, 4)))
        head = f"double rate_{rng.getrandbits(48):x}(double *x, double *y, int n)"
        yield f"{head} {{\n  double s = 0;\n{steps}  return s;\n}}\n\n".encode()


def cpp_source(rng: random.Random) -> Records:
    yield b"#include <algorithm>\n#include <map>\n#include <vector>\n"
    while True:
        name = f"Cell{rng.getrandbits(48):x}"
        yield (
            f"struct {name} {{ double x, y; int id; }};\n"
            f"double total(std::vector<{name}> cells) {{\n"
            "  std::sort(cells.begin(), cells.end(), [](auto &a, auto &b) { return a.x < b.x; });\n"
            f"  std::map<int, {name}> seen;\n  double s = 0;\n"
            f"  for (auto &c : cells) s += {formula(rng, ['c.x', 'c.y', 'seen[c.id].x'])};\n"
            "  return s;\n}\n\n").encode()


def fortran_source(rng: random.Random) -> Records:
    terms = ["u(i,j)", "v(i,j)", "u(i-1,j)", "v(i+1,j)", "v(i,j-1)"]
    while True:
        steps = "".join(
            f"  do j = 2, n - 1\n    do i = 2, n - 1\n      u(i,j) = {formula(rng, terms)}\n"
            "    end do\n  end do\n  v = v + u / maxval(u)\n" for _ in range(rng.randint(1, 3)))
        yield (f"subroutine step_{rng.getrandbits(48):x}(u, v, n)\n  integer :: n, i, j\n"
               f"  real(8) :: u(n,n), v(n,n)\n{steps}end subroutine\n\n").encode()


@dataclass(frozen=True)
class Kind:
    records: Callable[[random.Random], Records]
    size: int
    # What stands between two records, from the newline that ends the first. Empty for rows of floats.
    boundary: bytes = b"\n"


KINDS = {
    "genome": Kind(genome, 40 * MB),
    "short_reads": Kind(lambda rng: reads(rng, lambda: 150, 0.015), 120 * MB, b"\n@"),
    "long_reads": Kind(lambda rng: reads(rng, lambda: rng.randint(1000, 12_000), 0.04), 60 * MB, b"\n@"),
    "alignments": Kind(lambda rng: alignments(rng, False), 300 * MB),
    "sorted_alignments": Kind(lambda rng: alignments(rng, True), 60 * MB),
    "intervals": Kind(intervals, 60 * MB),
    "family": Kind(family, 1 * MB, b"\n>"),
    "events": Kind(events, 220 * MB),
    "documents": Kind(documents, 80 * MB),
    "samples": Kind(samples, 40 * MB),
    "matrix": Kind(matrix, 120 * MB, b""),
    "c": Kind(c_source, 2 * MB, b"\n\n"),
    "cpp": Kind(cpp_source, 1 * MB, b"\n\n"),
    "fortran": Kind(fortran_source, 1 * MB, b"\n\n"),
}
INDEXERS = {
    "bwa": ["bwa", "index", "genome.fa"],
    "bowtie2": ["bowtie2-build", "genome.fa", "genome"],
    "faidx": ["samtools", "faidx", "genome.fa"],
}


def whole(kind: str, cache: Path) -> Path:
    path = cache / kind
    if not path.exists():
        unfinished = path.with_suffix(".part")
        with unfinished.open("wb") as out:
            written = 0
            for record in KINDS[kind].records(random.Random(kind)):
                written += out.write(record)
                if written > KINDS[kind].size:
                    break
        unfinished.rename(path)
    return path


def npy(rows: bytes) -> bytes:
    shape = (len(rows) // (4 * COLUMNS), COLUMNS)
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + rows


def cut(kind: str, size: int, path: Path, cache: Path) -> None:
    """Writes the whole records in the first `size` bytes of a kind, in the format that the suffix names."""
    if size > KINDS[kind].size:
        raise ValueError(f"{size} bytes of {kind} are more than is generated: raise its size in KINDS")
    with whole(kind, cache).open("rb") as source:
        data = source.read(size)
    boundary = KINDS[kind].boundary
    data = data[:data.rindex(boundary) + 1] if boundary else npy(data[:size - size % (4 * COLUMNS)])
    packer = {".gz": ["gzip", "-1n"], ".bam": ["samtools", "view", "--no-PG", "-1", "-"]}.get(path.suffix)
    with path.open("wb") as out:
        if packer:
            subprocess.run(packer, input=data, stdout=out, check=True)
        else:
            out.write(data)


def reference(name: str, indexer: str, cache: Path) -> Path:
    """A folder with genome.fa and its index."""
    folder = cache / f"{name}-{indexer}"
    if not folder.exists():
        unfinished = folder.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        records = genome(random.Random())
        chromosomes = REFERENCES[name] // CHROMOSOME
        (unfinished / "genome.fa").write_bytes(b"".join(next(records) for _ in range(2 * chromosomes)))
        subprocess.run(INDEXERS[indexer], cwd=unfinished, capture_output=True, check=True)
        unfinished.rename(folder)
    return folder
