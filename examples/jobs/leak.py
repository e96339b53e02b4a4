"""Checksum a stream of frames, and by mistake keep them all, until the job is killed."""

import time
import zlib

FRAME_BYTES = 3 << 20


def main() -> None:
    seen: dict[int, bytes] = {}
    while True:
        frame = len(seen).to_bytes(4, "little") * (FRAME_BYTES // 4)
        seen[zlib.crc32(frame)] = frame
        time.sleep(0.2)


if __name__ == "__main__":
    main()
