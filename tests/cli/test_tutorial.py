"""The commands of the tutorial, and of other pages with complete examples, print what the page shows.

This keeps the pages fresh, and is no evidence that the numbers are right: they were made from misscope's
own output.
"""

import os

import pytest
from console_blocks import follow


@pytest.mark.simulator
@pytest.mark.slow
@pytest.mark.parametrize("page", ["tutorial.md", "stat.md", "report.md"])
def test_the_output_is_current(misscope_path, root, tmp_path, page):
    (tmp_path / "examples").symlink_to(root / "examples")
    follow(root / "docs" / page, cwd=tmp_path, env={**os.environ, "PATH": f"{misscope_path.parent}:{os.environ['PATH']}"})
