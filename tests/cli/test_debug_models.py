"""What MISSCOPE_DEBUG shows of the models."""

import os
import re

import pytest

pytestmark = pytest.mark.simulator

LOOP = """
int main(void) {
    static volatile char bytes[4096];
    for (int i = 0; i < 1000000; i++) bytes[i % 4096]++;
}
"""


def test_the_listing_shows_each_block_that_the_statistics_count(misscope, compile_program):
    environment = os.environ | {"MISSCOPE_DEBUG": "compiled-code,statistics"}
    program = compile_program("loop.c", text=LOOP)
    log = misscope("stat", "--source=simulated", "--", program, env=environment).stderr
    totals = {name: int(count.replace(",", "")) for count, name in re.findall(r"([\d,]+)  model: (.*)", log)}
    if not totals["blocks compiled"] and " bmi1" not in open("/proc/cpuinfo").read():
        pytest.skip("this processor lacks BMI1, which compiled blocks need")
    assert totals["blocks compiled"] == len(re.findall(r"compiled-code: block \d+ at 0x", log)) > 0
    assert "bextr" in log and "(bad)" not in log
    assert totals["cores"] == 1 and totals["windows timed"] > 0
