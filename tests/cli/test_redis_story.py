"""The story of docs/long-runs.md: a server is filled, and then profiled while it is only read."""

import pytest
from recording import Recording
from redis_story import RedisServer

pytestmark = [pytest.mark.slow, pytest.mark.simulator, pytest.mark.needs("redis-server", "redis-benchmark")]

READS = 200_000
ONLY_IN_THE_FILL = {"setCommand", "setGenericCommand", "setKey", "dbAdd", "dbOverwrite"}


def test_only_the_reads_are_profiled(misscope, misscope_path, tmp_path):
    with RedisServer(tmp_path, [str(misscope_path), "record", "-g", "--cpu-model", "generic"]) as server:
        server.requests_per_second("set", 1_000_000, 16)
        server.control("enable")
        server.requests_per_second("get", READS, 16)
        server.control("disable")
        server.control("snapshot")
        snapshot = (tmp_path / "misscope.prof").rename(tmp_path / "snapshot.prof")
        assert int(server.client("redis-cli", "dbsize")) > 400_000
    assert server.process.returncode == 0
    for path in (snapshot, tmp_path / "misscope.prof"):
        recording = Recording(misscope, path, None)
        functions = recording.by_symbol("--children")
        assert functions["getCommand"]["calls"] == pytest.approx(READS, rel=0.01)
        assert not ONLY_IN_THE_FILL & set(functions)
        assert functions["main"]["children"] > 0.95 * recording.view("report")["total"]
        findings = {finding["symbol"] for finding in recording.view("explain")["findings"]}
        assert "dictFind" in findings and not ONLY_IN_THE_FILL & findings
