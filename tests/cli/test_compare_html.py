"""`compare --html`, in Chromium."""

import pytest
from repositories import repository  # noqa: F401
from web_browser import browser, chromium  # noqa: F401

pytestmark = [pytest.mark.simulator, pytest.mark.needs("git", "gcc")]

MARKUP = "<img src=x onerror=alert(1)></script>"
# Each statement is a known number of instructions.
PROGRAM = """%s
void work(void) {
    __asm__(".rept 100; nop; .endr");
    %s
    __asm__(".rept 7; nop; .endr");
}
int main(void) { for (int i = 0; i < 1000; i++) work(); }
"""
OLD = '__asm__(".rept 20; nop; .endr");'
NEW = f'__asm__(".rept 50; nop; .endr"); /* {MARKUP} */'


def test_the_page_has_the_lines_that_differ(repository, browser, tmp_path):
    runs = f"[benchmark idle]\nrun = true\n[benchmark {MARKUP}]\nrun = ./a.out\n[benchmark f]\nrun = echo '{MARKUP}' >&2; false"
    repository.suite(runs, "gcc -g src/work.c", "metrics = branches, instructions")
    repository.commit(files={"src/work.c": PROGRAM % ("", OLD)})
    repository.commit(MARKUP, files={"src/work.c": PROGRAM % ("\n\n", NEW)})
    (repository.folder / "src/work.c").chmod(0o600)
    page = tmp_path / "page.html"
    assert repository.json("compare", "HEAD~", "--html", page, "-j2", status=1)["regression"]
    assert page.stat().st_mode & 0o077 == 0
    browser.open(page)
    rows = [(row[0], row[1], row[-1]) for row in browser.cells("#verdicts tbody tr")]
    assert rows[1:3] == [("f", "instructions", "fails"), (MARKUP, "instructions", "worse")]
    assert MARKUP in browser.text("#detail pre") and MARKUP in browser.text("#facts")
    browser.click("#verdicts button", MARKUP)
    assert browser.texts(".function summary span")[:2] == ["+30,000", "work"]
    assert browser.text(".file") == "src/work.c"
    assert browser.cells(".line")[1:5] == [
        ["0", "100,000", "100,000", "5", '      __asm__(".rept 100; nop; .endr");'],
        ["-20,000", "20,000", "", "4", f"−     {OLD}"],
        ["+50,000", "", "50,000", "6", f"+     {NEW}"],
        ["0", "7,000", "7,000", "7", '      __asm__(".rept 7; nop; .endr");'],
    ]
    assert browser.texts("img") == []
