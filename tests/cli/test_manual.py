"""The manual's links lead somewhere, and its lists agree with the code's."""

import re

import pytest
from check_includes import ORDERS
from run import all_rows

FENCED_CODE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
INLINE_CODE = re.compile(r"`[^`]*`")


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED_CODE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    """Each relative link as it is written, the file that it leads to, and its anchor or ""."""
    prose = INLINE_CODE.sub("", FENCED_CODE.sub("", page.read_text()))
    for link in re.findall(r"\]\(([^)]*)\)", prose):
        path, _, anchor = link.partition("#")
        if "://" not in link:
            yield link, (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        link
        for link, target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]


def names_in_first_column(text):
    cells = re.findall(r"^\| ([^|]*) \|", text, re.MULTILINE)
    return [name for cell in cells for name in re.findall(r"`([^`]*)`", cell)]


@pytest.fixture(scope="module")
def pages(root):
    return sorted([*root.glob("*.md"), *root.glob("docs/**/*.md"), *root.glob("tests/**/README.md")])


def test_broken_links_are_noticed(tmp_path):
    (tmp_path / "other.md").write_text("# What `--save` sets\n\n```\n# a comment\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n[a](#top) [`b`](other.md#what---save-sets) `x[i](y)` [c](https://example.org/)\n"
        "[d](gone.md) [e](#bottom) [f](other.md#a-comment) ![g](gone.png)\n"
    )
    assert broken_links(page) == ["gone.md", "#bottom", "other.md#a-comment", "gone.png"]


def test_every_link_resolves(pages):
    assert {page: links for page in pages if (links := broken_links(page))} == {}


def test_every_page_is_listed(root):
    indexes = [root / "README.md", root / "docs/internals/README.md"]
    listed = {target for index in indexes for _, target, _ in links_of(index)}
    assert {page.resolve() for page in root.glob("docs/**/*.md")} - listed == set()


def test_the_pages_that_comments_name_exist(root):
    files = [*root.glob("src/**/*.[chS]"), *root.glob("tests/**/*.[ch]"), *root.glob("tests/**/*.py")]
    files += root.glob("examples/workflows/*")
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text(errors="replace"))}
    assert named and [name for name in named if not (root / name).exists()] == []


def test_the_folders_stand_in_include_order(root):
    section = (root / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    assert names_in_first_column(section) == ["src/", *(folder + "/" for folder in ORDERS[""])]


@pytest.mark.parametrize("header", ["base/debug_topics.h", "trace/optimisation.h"])
def test_every_debugging_switch_is_described(root, header):
    switches = set(re.findall(r'X\(\w+, "(.*?)"\)', (root / "src" / header).read_text()))
    described = names_in_first_column((root / "docs/internals/debugging.md").read_text())
    assert switches and switches - set(described) == set()


def test_each_figure_of_performance_is_a_row_of_the_benchmark(root):
    figures = (root / "docs/performance.md").read_text().split("## Method")[0]
    shown = set(names_in_first_column(figures))
    assert "held-out" in shown and shown <= set(all_rows())
