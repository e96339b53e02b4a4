"""Write a random genome, reads drawn from it and a table of events to the current directory."""

import random
from pathlib import Path

GENOME_BASES = 16_000_000
READ_BASES = 150
READS = 60_000
EVENTS = 3_000_000


def main() -> None:
    generator = random.Random(1)
    genome = generator.randbytes(GENOME_BASES).translate(b"ACGT" * 64).decode()
    Path("genome.fa").write_text(f">chr1\n{genome}\n")
    with open("reads.fq", "w") as reads:
        for number in range(READS):
            start = generator.randrange(GENOME_BASES - READ_BASES)
            reads.write(f"@read{number}\n{genome[start:start + READ_BASES]}\n+\n{'I' * READ_BASES}\n")
    with open("events.tsv", "w") as events:
        for number in range(EVENTS):
            events.write(f"{number}\t{generator.getrandbits(40)}\t{generator.getrandbits(128):032x}\n")


if __name__ == "__main__":
    main()
