"""Fill a buffer and checksum it slowly, like a job that waits on a device or a network."""

import argparse
import time
import zlib

CHUNKS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int)
    parser.add_argument("seconds", type=float)
    arguments = parser.parse_args()
    data = memoryview(bytearray(b"\1") * (arguments.megabytes << 20))
    size = len(data) // CHUNKS
    checksum = 0
    for chunk in range(CHUNKS):
        checksum = zlib.crc32(data[chunk * size:(chunk + 1) * size], checksum)
        time.sleep(arguments.seconds / CHUNKS)
    print(f"{checksum:08x}")


if __name__ == "__main__":
    main()
