"""The check that includes point one way."""

import pytest
from check_includes import faults


@pytest.mark.parametrize(
    "folder, header, allowed",
    [
        ("cli", "model/event.h", True),
        ("recorder", "trace/branch.h", True),
        ("base", "sys/types.h", True),
        ("model", "cli/command.h", False),
        ("model", "../cli/command.h", False),
        ("source", "recorder/cache.h", False),
        ("recorder", "base/error.h", False),
        ("collect", "recorder/tools/heap/protocol.h", True),
        ("collect", "recorder/tools/heap/blocks.h", False),
        ("collect/objects", "collect/attribution/attribution.h", True),
        ("collect/attribution", "collect/objects/layout.h", False),
        ("collect/regions", "collect/attribution/attribution.h", False),
        ("recorder/linux", "recorder/tools/heap/protocol.h", False),
        ("recorder/tools/heap/x86_64", "recorder/tools/heap/blocks.h", True),
        ("recorder/tools/objects", "recorder/tools/common/unwind.h", True),
        ("recorder/tools/objects", "recorder/tools/heap/blocks.h", False),
        ("recorder/tools/common", "recorder/tools/heap/blocks.h", False),
        ("unknown", "base/error.h", False),
    ],
)
def test_direction(tmp_path, folder, header, allowed):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "a.c").write_text(f'#include "{header}"\n')
    assert len(list(faults(tmp_path))) == (0 if allowed else 1)
