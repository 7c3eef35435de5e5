"""Writes synthetic perf.data files, from the layouts in linux/perf_event.h, and reads profiles."""

import json
import struct

KERNEL, USER = 1, 2
IP, TID, TIME, ADDR, CALLCHAIN, CPU, PERIOD, BRANCHES, IDENTIFIER = 1, 2, 4, 8, 32, 128, 256, 2048, 65536
PLAIN = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
BRANCH_MISSES = 5
KERNEL_TEXT = 0xFFFFFFFF81000000
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def attr(config=0, kind=0, fields=PLAIN, period=1000):
    sample_id_all = 1 << 18
    return (struct.pack("<II", kind, 128) + words(config, period, fields, 0, sample_id_all)).ljust(128, b"\0")


def stamp(pid, time, cpu=0):
    return struct.pack("<II", pid, pid) + words(time, cpu, 1)


def mapping(pid, start, size, path, time=0, offset=0):
    return record(1, struct.pack("<II", pid, pid) + words(start, size, offset) + padded(path) + stamp(pid, time), USER)


def mapping_with_build_id(pid, start, size, path, build_id, offset=0):
    has_build_id, readable_code = 1 << 14, struct.pack("<II", 5, 2)
    place = struct.pack("<II", pid, pid) + words(start, size, offset) + struct.pack("<I20s", len(build_id), build_id)
    return record(10, place + readable_code + padded(path) + stamp(pid, 0), USER | has_build_id)


def name(pid, text, time=0, is_exec=False):
    return record(3, struct.pack("<II", pid, pid) + padded(text) + stamp(pid, time), is_exec << 13)


def fork(pid, parent, time):
    return record(7, struct.pack("<4IQ", pid, parent, pid, parent, time) + stamp(parent, time))


def switch_in(pid, time, cpu):
    return record(14, stamp(pid, time, cpu))


def sample(pid, ip, time, period=1, event=1, rest=b""):
    body = words(event, ip) + struct.pack("<II", pid, pid) + words(time, 0, period) + rest
    return record(9, body, KERNEL if ip >> 63 else USER)


END_OF_ROUND = record(68)
DATA_OFFSET = 104 + 8 + 144  # of a file with one event


def perf_file(*records, attrs=(attr(),)):
    """The events have the ids 1, 2 and so on."""
    data, ids = b"".join(records), words(*range(1, len(attrs) + 1))
    table = b"".join(each + words(104 + 8 * i, 8) for i, each in enumerate(attrs))
    start = 104 + len(ids)
    header = b"PERFILE2" + words(104, 144, start, len(table), start + len(table), len(data), *[0] * 6)
    return header + ids + table + data


def pipe_file(*records, attrs=(attr(),)):
    events = [record(64, each + words(i + 1)) for i, each in enumerate(attrs)]
    return b"PERFILE2" + words(16) + b"".join([*events, *records])


def view(misscope, path, *options, command="report"):
    result = misscope(command, "--json", "-i", path, *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def costs(misscope, path, key="symbol", *options):
    rows = view(misscope, path, "--sort", key, *options)["rows"]
    return {row[key]: row["self"] for row in rows if row["self"]}


def stacks(misscope, path, *options):
    """The cost of each call path, as "main;middle;heavy"."""
    result = misscope("export", "-i", path, "--format", "folded", "--no-inline", *options)
    assert result.returncode == 0, result.stderr
    return {stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in result.stdout.splitlines())}


def share_ending(paths, ending):
    """Of the paths that end in the same function, the share that ends with all of `ending`."""
    last = ";" + ending.rsplit(";", 1)[1]
    whole = sum(cost for path, cost in paths.items() if (";" + path).endswith(last))
    return sum(cost for path, cost in paths.items() if path.endswith(ending)) / whole
