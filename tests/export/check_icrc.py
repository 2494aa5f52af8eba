#!/usr/bin/env python3
"""check_icrc.py FILE.pcap: checks what Wireshark does not, that each packet's invariant CRC is
right and that its payload is blank. Prints how many packets there are."""
import struct
import sys
import zlib
from pathlib import Path

# In the IP packet: its TOS, TTL and checksum, UDP's checksum, and the BTH's congestion bits.
VARIANT = (1, 8, 10, 11, 26, 27, 32)
LONGEST_HEADERS = 20 + 8 + 12 + 28


def check(packet: bytes) -> None:
    masked = bytes(0xFF if at in VARIANT else byte for at, byte in enumerate(packet[:40]))
    assert zlib.crc32(b"\xff" * 8 + masked + packet[40:-4]) == int.from_bytes(packet[-4:], "little")
    assert not any(packet[LONGEST_HEADERS:-4])


def main(path: str) -> None:
    data, at, count = Path(path).read_bytes(), 24, 0
    while at < len(data):
        (length,) = struct.unpack_from("<I", data, at + 8)
        check(data[at + 16 + 14:at + 16 + length])
        at, count = at + 16 + length, count + 1
    print(count)


if __name__ == "__main__":
    main(sys.argv[1])
