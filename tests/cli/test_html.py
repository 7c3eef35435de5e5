"""`report --html`, mostly on the profile of tests/unit/support/sample_profile.h."""

import resource
import signal

import pytest
from recording import record  # noqa: F401
from sample_profile import HELPER, edit, sample  # noqa: F401
from web_browser import browser, chromium  # noqa: F401

# WebDriver's codes for keys.
TAB, ENTER, ESCAPE, UP, RIGHT, DOWN = "\ue004", "\ue007", "\ue00c", "\ue013", "\ue014", "\ue015"
NAMES = "#table td.name"


@pytest.fixture
def show(misscope, browser, tmp_path):
    """show(profile, *options of report, **options of Browser.open) opens the profile's page."""

    def run(profile, *options, **window):
        page = tmp_path / "page.html"
        result = misscope("report", "-i", profile, "--html", page, *options, cwd=tmp_path)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        browser.open(page, **window)
        return page

    return run


def frames(browser):
    """Each frame's name, row, and width on the screen in percent."""
    width = "Math.round(100 * e.offsetWidth / e.parentNode.offsetWidth)"
    return [tuple(f) for f in browser.each(".frame", f"[e.title, e.offsetTop / 20, {width}]")]


def code(browser, rows):
    """Each row's share, count, line or address, and text."""
    return [(share, count, at, text) for share, count, at, _, text in browser.cells(rows)]


def test_summary_has_the_run_and_each_origin(show, browser, sample):
    edit(sample, "UPDATE events SET origin = 'estimated' WHERE name = 'branch-misses'")
    show(sample)
    assert browser.text("h1") == "./demo 100"
    assert "CPU: generic" in browser.text("#facts")
    assert browser.text("#notes") == "These counts are made up."
    browser.click("summary")
    assert [row[:3] for row in browser.cells("#events tr")] == [
        ["instructions", "1,000", "simulated"],
        ["branch-misses", "5", "estimated"],
        ["dTLB-load-misses", "100", "simulated"],
    ]


def test_flame_graph_zooms_and_stays_zoomed_in_another_event(show, browser, sample):
    show(sample)
    assert frames(browser) == [
        ("all", 0, 100), ("main", 1, 81), (HELPER, 2, 40), ("walk", 3, 40), ("walk", 2, 40),
        ("page_fault", 1, 19),
    ]  # fmt: skip
    browser.click(".frame", HELPER)
    assert set(frames(browser)[:3]) == {("all", 0, 100), ("main", 1, 100), (HELPER, 2, 100)}
    assert frames(browser)[3:] == [("walk", 3, pytest.approx(100 * 402 / 404, abs=1))]
    assert browser.text("#listing-title") == HELPER
    browser.click(".tile[title$='dTLB-load-misses']")
    assert browser.text("#flame-status") == f"{HELPER}demo10 dTLB-load-misses (10.00%)"
    browser.click("#flame-reset")
    assert frames(browser)[1:3] == [("main", 1, 90), ("walk", 2, 80)]


@pytest.mark.parametrize(
    "query, matches, says",
    [
        ("WALK", ["walk", "walk"], "80.40% in 2 frames"),
        ("a", ["main", HELPER, "walk", "walk", "page_fault"], "100.00% in 5 frames"),
        ("helper( char", [HELPER], "40.40% in 1 frame"),
        ("unknown", [], "No match"),
    ],
)
def test_search_counts_nested_matches_once(show, browser, sample, query, matches, says):
    show(sample)
    browser.press("/")
    browser.press(query)
    assert (browser.texts(".frame.match"), browser.text("#flame-matches")) == (matches, says)


def test_table_sorts_and_filters(show, browser, sample):
    show(sample)
    assert browser.cells("#table tbody tr") == [
        ["80.40%", "804", "80.40%", "walk", "2", "demo"],
        ["19.00%", "190", "19.00%", "page_fault", "", "[kernel]"],
        ["0.40%", "4", "81.00%", "main", "", "demo"],
        ["0.20%", "2", "40.40%", HELPER, "1", "demo"],
    ]
    browser.click("th button", "Children")
    assert browser.texts(NAMES) == ["main", "walk", HELPER, "page_fault"]
    browser.click("th button", "Function")
    browser.click("th button", "Function")
    assert browser.texts(NAMES) == ["walk", "page_fault", HELPER, "main"]
    browser.type("#table-filter", "demo.c")
    assert browser.texts(NAMES) == ["walk", "main"]
    assert browser.text("#table-status") == "2 functions with 80.80% of instructions."


def test_options_choose_events_threads_and_functions(show, browser, sample):
    show(sample, "-e", "dTLB-load-misses,instructions", "--comms", "demo", "--symbols", "walk")
    assert browser.cells("#table tbody tr") == [
        ["90.00%", "90", "90.00%", "80.40%", "walk", "2", "demo"]
    ]
    assert frames(browser)[:2] == [("all", 0, 100), ("main", 1, 100)]
    assert "Only some threads" in browser.text("#notes")
    show(sample, "--percent-limit", "20")
    assert "page_fault" not in browser.texts(f"{NAMES}, .frame")
    assert "Left out: 1 lighter function, with 19.00%" in browser.text("#table-status")
    assert "up to 190 instructions each, 19.00% in all" in browser.text("#flame-limits")
    browser.type("#flame-search", "page_fault")
    assert browser.text("#flame-matches") == "No match, not counting those left out"


def test_source_and_assembly(show, browser, sample):
    show(sample, "-e", "dTLB-load-misses")
    assert code(browser, "#listing .hot") == [("100.00%", "90", "2", "    a[i]++;")]
    browser.click("#listing button", "2")
    assert code(browser, ".nested") == [("100.00%", "90", "1002", "incl(%rdi,%rax,4)")]
    browser.select("#event", "branch-misses")
    browser.click("#show-code")
    assert code(browser, "#listing .hot") == [
        ("100.00%", "4", "100a", "jne1002taken 99.0%, missed 2.0% of 200")
    ]
    browser.click("#listing button", "1002")
    assert code(browser, ".marked")[0][2] == "1002"


def test_calls_have_each_events_cost_and_back_returns(show, browser, sample):
    show(sample, fragment="#event=dTLB-load-misses")
    browser.click(NAMES, "main")
    assert browser.texts(".call .remark") == [
        "1 call, 80.00% of the total inside",
        "1 call, 10.00% of the total inside",
    ]
    browser.click(".call a", HELPER)
    assert "There are no source lines" in browser.text("#listing-notes")
    assert [row[2] for row in code(browser, ".instruction")] == ["2000", "2005"]
    browser.driver.back()
    browser.wait()
    assert browser.text("#listing-title") == "main"


def test_changed_and_missing_source(show, browser, sample):
    (sample.parent / "demo.c").write_text("edited\nedited\n")
    show(sample)
    assert "demo.c has changed since the recording" in browser.text("#listing-notes")
    assert "a[i]++;" in browser.text("#listing")
    (sample.parent / "demo.c").unlink()
    edit(sample, "DELETE FROM sources")
    show(sample)
    assert "demo.c is neither in the profile nor on" in browser.text("#listing-notes")
    assert code(browser, ".line")[0] == ("24.88%", "200", "2", "(no text)")


@pytest.mark.slow
def test_keyboard_alone(show, browser, sample):
    show(sample)
    browser.press("/")
    for key, reaches in [(TAB, "all"), (DOWN, "main"), (RIGHT, "page_fault")]:
        browser.press(key)
        assert browser.focused() == reaches
    browser.press(ENTER)
    assert sorted(browser.texts(".frame")) == ["all", "page_fault"]
    browser.press(ESCAPE)
    assert len(frames(browser)) == 6
    for key in [TAB] * 8 + [DOWN, DOWN, UP, ENTER]:  # past the filter and six headings
        browser.press(key)
    assert browser.text("#listing-title") == "main"


def test_dark_and_narrow(show, browser, sample):
    def is_dark():
        colour = browser.each("body", "getComputedStyle(e).backgroundColor")[0]
        return max(int(channel) for channel in colour[4:-1].split(",")) < 64

    page = show(sample, width=360, scheme="dark")
    assert is_dark()
    browser.click("summary")
    browser.click(NAMES, "main")
    assert browser.each("html", "e.scrollWidth - e.clientWidth") == [0]
    assert browser.each("#listing-title", "e.getBoundingClientRect().bottom < innerHeight")[0]
    browser.click("#theme")
    assert not is_dark()
    browser.open(page)
    assert not is_dark()


def test_text_stays_text(show, browser, sample):
    markup = "</script></title><!--<img src=x>\"'&lt;{{body}}"
    raw, shown = markup.encode() + b"\xff\xe2\x80\xa8\xc3\xa9", markup + "\\xff\\u2028é"
    places = [
        "functions SET name", "objects SET path", "files SET path", "info SET value",
        "sources SET text",
    ]  # fmt: skip
    edit(sample, *((f"UPDATE {place} = CAST(? AS TEXT)", [raw]) for place in places))
    edit(sample, ("UPDATE events SET name = CAST(? AS TEXT) WHERE id = 1", [raw]))
    show(sample)
    assert browser.driver.title == f"{shown} · misscope"
    for selector in ("h1", "#notes p", NAMES, "#listing-title", ".line .text"):
        assert browser.texts(selector)[0] == shown
    browser.select("#event", shown)
    assert browser.text("#table-status").endswith(f"100.00% of {shown}.")
    assert browser.script("return document.images.length") == 0


def test_policy_stops_what_is_not_the_pages_own(show, browser, sample):
    page = show(sample)
    assert browser.script("return performance.getEntriesByType('resource')") == []
    extra = "<script>document.title = 'ran'</script><link rel=stylesheet href=other.css></body>"
    page.write_text(page.read_text().replace("</body>", extra))
    browser.open(page)
    assert browser.driver.title == "./demo 100 · misscope"
    assert sum("Content Security Policy" in error for error in browser.errors()) == 2


def test_counts_have_64_bits(show, browser, tmp_path):
    large = 2**63 - 1
    (tmp_path / "large.out").write_text(
        f"events: Ir\nfl=a.c\nfn=less\n1 {large - 1}\nfn=more\n2 {large}\n"
    )
    show(tmp_path / "large.out")
    browser.click("th button", "Count")
    browser.click("th button", "Count")
    assert [row[1:3] for row in browser.cells("#table tbody tr")] == [
        [f"{large - 1:,}", "less"],
        [f"{large:,}", "more"],
    ]
    assert code(browser, ".line")[0][1] == f"{large:,}"
    assert f"{2 * large - 1:,} Ir" in browser.text("#flame-status")
    assert browser.text(".tile strong") == "18.4 E"


def test_callgrind_file_has_estimated_frames(show, browser, tmp_path):
    name = "std::map<std::basic_string<char, std::char_traits<char> >, int>::operator<(int)"
    (tmp_path / "calls.out").write_text(
        f"events: Ir Dr\nfl=a.c\nfn=main\n1 25\ncfn={name}\ncalls=3 5\n2 75\nfn={name}\n5 75\n"
    )
    show(tmp_path / "calls.out")
    assert frames(browser) == [("all", 0, 100), ("main", 1, 100), (name, 2, 75)]
    assert browser.texts(NAMES) == ["std::map<…>::operator<(int)", "main"]
    assert browser.text("#flame-event") == "Ir estimated"
    browser.select("#event", "Dr")
    assert browser.text("#flame") == "There are no Dr to show."


@pytest.mark.simulator
def test_recording_without_paths(show, browser, record, compile_program):
    show(record(compile_program("examples/tlb.c"), 1024, 20).path, "-e", "dTLB-load-misses")
    assert "no call paths" in browser.text("#flame-limits")
    assert frames(browser)[1] == ("main", 1, 100)
    # Each of 20 passes touches 8192 pages, which is more than the TLBs hold.
    assert [row[1::2] for row in code(browser, "#listing .hot")] == [
        (f"{20 * 8192:,}", "            a[i*D]++;")
    ]
    browser.click(".tile[title$=' cycles']")
    assert browser.text("#flame-event") == "cycles estimated"


def grow(sample, functions, paths):
    """Adds functions of cost 1, 2, 3..., and a tree of paths of cost 1 with a fan-out of 3."""
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
    each_function, each_path = numbers.format(functions), numbers.format(paths)
    edit(
        sample,
        f"""
        {each_function} INSERT INTO functions SELECT 5 + i, 'f' || i, 0, 1, 0, 0 FROM n;
        {each_function} INSERT INTO instructions SELECT 13 + i, 0, 5 + i, 0 FROM n;
        {each_function} INSERT INTO sites SELECT 13 + i, 1, 13 + i, 0, i, 0, 0 FROM n;
        {each_path} INSERT INTO paths
            SELECT 5 + i, 5 + i / 3, 1, 6 + i * 7919 % {functions}, 0, 1, 1, 0, 0 FROM n;
        UPDATE events SET total = (SELECT sum(e0) FROM sites) WHERE id = 0;
        """,
    )


@pytest.mark.parametrize("paths", [60_000, pytest.param(3_000_000, marks=pytest.mark.slow)])
def test_large_profile_is_cut_and_says_so(show, browser, sample, paths):
    grow(sample, 30_000, paths)
    assert show(sample).stat().st_size < 2e6
    # The sample's own four functions have other events, and so stay among the 20,000.
    left_out, total = sum(range(10_005)), sum(range(30_001)) + 1000
    says = f"Left out: 10,004 lighter functions, with {left_out / total:.2%}"
    assert says in browser.text("#table-status")
    assert "Left out: frames" in browser.text("#flame-limits")
    browser.click("#table-more button")
    assert browser.texts(NAMES) == [f"f{30_000 - i}" for i in range(400)]
    browser.type("#table-filter", "f12345")
    browser.click(NAMES)
    assert browser.text("#listing-absent").startswith("Left out")


def test_cold_lines_of_a_long_function_unfold(show, browser, tmp_path):
    lines = "".join(f"{line} {9001 if line == 700 else 1}\n" for line in range(1, 1001))
    (tmp_path / "long.out").write_text(f"events: Ir\nfl=a.c\nfn=long\n{lines}")
    show(tmp_path / "long.out")
    assert code(browser, ".fold") == [
        ("6.95%", "695", "", "Show 695 colder lines"),
        ("2.96%", "296", "", "Show 296 colder lines"),
    ]
    browser.click(".fold button")
    assert [row[2] for row in code(browser, ".line")] == [str(line) for line in range(1, 705)]


def test_a_failed_write_leaves_the_previous_page(misscope, sample):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    page = sample.parent / "page.html"
    page.write_text("previous")
    result = misscope("report", "--html", page, cwd=sample.parent, preexec_fn=limit_file_size)
    assert result.returncode == 125 and "page.html" in result.stderr
    assert page.read_text() == "previous"
    assert sorted(path.name for path in page.parent.iterdir()) == ["misscope.prof", "page.html"]


@pytest.mark.parametrize(
    "options, says",
    [
        (["misscope.prof"], "misscope.prof is a profile"),
        (["absent/page.html"], "cannot write to absent/page.html"),
        (["page.html", "--json"], "--html goes with"),
        (["page.html", "--sort", "line"], "--html goes with"),
    ],
)
def test_refusals_write_nothing(misscope, sample, options, says):
    before = sample.read_bytes()
    result = misscope("report", "--html", *options, cwd=sample.parent)
    assert result.returncode == 2 and says in result.stderr
    assert list(sample.parent.iterdir()) == [sample] and sample.read_bytes() == before
