"""`report --html` and `diff --html`, mostly on the profile of tests/unit/support/sample_profile.h.

Loading a page is what takes time, so a test checks all that it can on one.
"""

import re
import resource
import signal

import pytest
from recording import record  # noqa: F401
from sample_profile import HELPER, edit, sample  # noqa: F401
from web_browser import DOWN, ENTER, ESCAPE, RIGHT, TAB, UP
from web_browser import browser, chromium, each_browser, firefox  # noqa: F401

FIXES = "tests/cli/programs/tried_fixes.c"
NAMES = "#functions td.name"
SHORT_HELPER = "ns::helper"


@pytest.fixture
def write_page(misscope, tmp_path):
    def run(*words):
        page = tmp_path / "page.html"
        result = misscope(*words, "--html", page, cwd=tmp_path)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        return page

    return run


@pytest.fixture
def show(write_page, browser):
    """show(profile, *options of report, **options of Browser.open) opens the profile's page."""

    def run(profile, *options, **window):
        page = write_page("report", "-i", profile, *options)
        browser.open(page, **window)
        return page

    return run


def frames(browser):
    """Each frame's name, row, and width on the screen in percent."""
    width = "Math.round(100 * e.getBoundingClientRect().width / e.parentNode.offsetWidth)"
    return [tuple(f) for f in browser.each(".frame", f"[e.title, e.offsetTop / 18, {width}]")]


def code(browser, rows):
    """Each row's share, count, line or address, and text."""
    return [(share, count, at, text) for share, count, at, _, text in browser.cells(f"#listing {rows}")]


def marked(browser):
    """The listed function, and the line or address that is marked in it, which must be in sight."""
    assert len(browser.in_sight(".marked")) == 1
    return browser.text("#listing-title"), code(browser, ".marked")[0][2]


def test_totals_and_lists(show, browser, sample):
    edit(sample, "UPDATE events SET origin = 'estimated' WHERE name = 'branch-misses'")
    show(sample, width=1900)
    assert browser.text("h1") == "./demo 100"
    assert browser.text("#notes") == "These counts are made up."
    assert browser.cells("#functions tbody tr") == [
        ["80.40%", "804", "80.40%", "walk", "2", "demo"],
        ["19.00%", "190", "19.00%", "page_fault", "", "[kernel]"],
        ["0.40%", "4", "81.00%", "main", "", "demo"],
        ["0.20%", "2", "40.40%", SHORT_HELPER, "1", "demo"],
    ]
    browser.click("th button", "Children")
    assert browser.texts(NAMES) == ["main", "walk", SHORT_HELPER, "page_fault"]
    browser.press("f", "demo.c")
    assert browser.texts(NAMES) == ["main", "walk", "stepinlined"]
    assert browser.text("#functions-status") == "2 functions with 80.80% of instructions, and 1 inlined."
    browser.click("#tab-lines")
    assert browser.cells("#lines tbody tr")[1] == ["20.00%", "200", "20.00%", "demo.c:2a[i]++;"]
    browser.click("#show-details")
    assert "CPU: generic" in browser.text("#facts")
    assert [row[:3] for row in browser.cells("#events tr")] == [
        ["instructions", "1,000", "simulated"],
        ["branch-misses", "5", "estimated"],
        ["dTLB-load-misses", "100", "simulated"],
    ]


def test_the_address_holds_the_whole_view(write_page, each_browser, sample):
    browser = each_browser
    browser.open(write_page("report", "-i", sample))
    whole = [
        ("all", 0, 100), ("main", 1, 81), (HELPER, 2, 40), ("walk", 3, 40), ("step", 4, 10),
        ("walk", 2, 40), ("step", 3, 10), ("page_fault", 1, 19),
    ]  # fmt: skip
    assert frames(browser) == whole
    browser.press("/", "WALK")
    browser.click(".frame", "walk")
    zoomed = [("walk", 3, 100), ("step", 4, 25)]
    assert frames(browser)[3:] == zoomed
    browser.click("#show-code")
    browser.click("#listing a", "1002")
    assert marked(browser) == ("walk", "1002")
    browser.back()
    browser.reload()
    assert marked(browser) == ("walk", "100a")
    assert code(browser, ".marked") == [("24.88%", "200", "100a", "jne1002taken 99.0%, missed 2.0% of 200")]
    assert frames(browser)[3:] == zoomed and browser.texts(".frame.match") == ["walk"]
    browser.select("#event", "dTLB-load-misses")
    assert browser.text("#flame-status") == "walkdemo10 dTLB-load-misses (10.00%)simulated"
    for _ in range(3):  # the event, the assembly and the zoom
        browser.back()
    assert frames(browser) == whole and browser.each("#listing", "e.className") == ["source"]
    assert browser.view() == {"search": "WALK"}


def test_search_counts_nested_matches_once_and_steps_to_each(show, browser, sample):
    show(sample)
    for query, matches, says in [
        ("a", ["main", HELPER, "walk", "walk", "page_fault"], "5 frames, 100.00%"),
        ("p( c", [], "No match"),
        ("r( ch", [HELPER], "1 frame, 40.40%"),
        ("step", ["step", "step"], "2 frames, 20.00%"),
    ]:
        browser.type("#flame-search", query)
        assert (browser.each(".frame.match", "e.title"), browser.text("#flame-matches")) == (matches, says)
    browser.click(".frame", "page_fault")
    assert browser.texts(".frame.match") == [] and browser.texts(".frame.holds-match") == ["all"]
    rows = []
    for number in (1, 2, 1):
        browser.press("n")
        assert browser.in_sight(".stepped-to") == ["step"]
        assert browser.text("#flame-matches").startswith(f"{number} of 2 frames")
        rows += browser.each(".stepped-to", "e.offsetTop / 18")
    assert rows == [4, 3, 4]
    # An inlined function has a listing of its own, and what holds it stands for its callers.
    assert code(browser, ".hot") == [("100.00%", "200", "2", "    a[i]++;")]
    assert browser.cells("#calls tbody tr") == [["20.00%", "200", "walkdemo.c:5"]]


def test_from_a_line_to_its_callers_by_keyboard_alone(write_page, each_browser, sample):
    browser = each_browser
    browser.open(write_page("report", "-i", sample, "-e", "dTLB-load-misses"))
    browser.press(TAB, ENTER, ENTER)
    assert code(browser, ":focus") == [("100.00%", "90", "2", "    a[i]++;")]
    assert code(browser, ".nested") == [("100.00%", "90", "1002", "incl(%rdi,%rax,4)")]
    assert browser.in_sight("#listing-file") == ["demo.c"]
    browser.press("c")
    assert browser.cells("#calls tbody tr") == [
        ["80.00%", "80", "1", "maindemo.c:9"],
        ["10.00%", "10", "1", f"{SHORT_HELPER}2000"],
    ]
    browser.press(DOWN + ENTER)
    assert marked(browser) == (SHORT_HELPER, "2000")
    assert "There are no source lines" in browser.text("#listing-notes")
    browser.press(ENTER)
    assert marked(browser) == ("main", "11")
    assert browser.texts(".call .remark") == [f"1 call, {share}.00% of the total inside" for share in (80, 10)]
    browser.press("C")
    assert browser.texts("#calls .function") == ["walk", SHORT_HELPER]
    browser.press("g", UP + DOWN + RIGHT + ENTER)
    assert browser.texts(".frame") == ["all", "page_fault"]
    browser.press(ESCAPE)
    assert "main" in browser.texts(".frame")


def test_options_choose_events_threads_and_functions(show, browser, sample):
    show(sample, "-e", "dTLB-load-misses,instructions", "--comms", "demo", "--symbols", "walk")
    assert browser.cells("#functions tbody tr") == [["90.00%", "90", "90.00%", "80.40%", "walk", "2", "demo"]]
    assert frames(browser)[:2] == [("all", 0, 100), ("main", 1, 100)]
    assert "Only some threads" in browser.text("#notes")
    show(sample, "--percent-limit", "20", fragment="#search=page_fault")
    assert "page_fault" not in browser.texts(f"{NAMES}, .frame")
    assert "Left out: 1 lighter function, with 19.00%" in browser.text("#functions-status")
    assert "up to 190 instructions each, 39.00% in all" in browser.text("#flame-limits")
    assert browser.text("#flame-matches") == "No match, not counting those left out"


def test_data_objects_follow_the_event(show, browser, sample):
    """A second object, which the kernel's function uses, has fewer TLB misses and more branch misses."""
    edit(
        sample,
        "INSERT INTO data (id, name, address, file, line) VALUES (2, 'pages', 0, 0, 0)",
        "UPDATE sites SET data = 2, e1 = 20 WHERE e0 = 190",
        "UPDATE events SET total = 25 WHERE id = 1",
    )
    show(sample, "-e", "dTLB-load-misses", fragment="#list=objects")
    assert browser.cells("#objects tbody tr") == [["90.00%", "90", "table (demo.c:7)"], ["10.00%", "10", "pages"]]
    browser.click("#objects .name")
    assert marked(browser) == ("walk", "2")
    browser.click(".tile[title$='branch-misses']")
    assert browser.cells("#objects tbody tr")[0] == ["80.00%", "20", "pages"]


def test_changed_and_missing_source(show, browser, sample):
    (sample.parent / "demo.c").write_text("edited\nedited\n")
    show(sample)
    assert "demo.c has changed since the recording" in browser.text("#listing-notes")
    assert "a[i]++;" in browser.text("#listing")
    (sample.parent / "demo.c").unlink()
    edit(sample, "DELETE FROM sources")
    show(sample)
    assert "demo.c is neither in the profile nor on" in browser.text("#listing-notes")
    assert [row[2] for row in code(browser, ".instruction")] == ["1000", "1002", "1005", "1007", "100a", "100c"]
    browser.press("s")
    assert code(browser, ".line")[0] == ("24.88%", "200", "2", "(no text)")


def test_dark_and_narrow(show, browser, sample):
    def is_dark():
        colour = browser.each("body", "getComputedStyle(e).backgroundColor")[0]
        return max(int(channel) for channel in colour[4:-1].split(",")) < 64

    show(sample, width=390, height=500, scheme="dark")
    assert is_dark()
    assert browser.in_sight("#functions tbody tr:first-child td") == ["80.40%", "804", "80.40%", "walk"]
    browser.click("#theme")
    assert not is_dark()
    browser.click(NAMES, "walk")
    assert browser.in_sight("#listing .hot td:nth-child(2)") == ["200", "602"]
    assert browser.each("html", "e.scrollWidth - e.clientWidth") == [0]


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
    for selector in ("h1", "#notes p", NAMES, "#listing-title", ".line .text", "#calls .function"):
        assert browser.texts(selector)[0].split("@0x")[0] == shown  # all the functions are namesakes
    browser.select("#event", shown)
    assert browser.text("#functions-status").endswith(f"100.00% of {shown}.")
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
    show(tmp_path / "large.out", fragment="#functions-sort=-Count")
    assert [row[1:3] for row in browser.cells("#functions tbody tr")] == [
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
    assert browser.texts(NAMES) == ["std::map::operator<", "main"]
    assert "these widths are estimated" in browser.text("#flame-limits")
    browser.click("#listing-title")
    assert browser.text("#listing-title") == name
    browser.select("#event", "Dr")
    assert browser.text("#flame") == "There are no Dr to show."


@pytest.mark.simulator
def test_recording_without_paths(show, browser, record, compile_program):
    show(record(compile_program("examples/tlb.c"), 1024, 20).path, "-e", "dTLB-load-misses")
    assert "no call paths" in browser.text("#flame-limits")
    assert frames(browser)[1] == ("main", 1, 100)
    # Each of 20 passes touches 8192 pages, which is more than the TLBs hold.
    assert [row[1::2] for row in code(browser, ".hot")] == [
        (f"{20 * 8192:,}", "            a[i*D]++;")
    ]
    browser.click(".tile[title$=' cycles']")
    assert browser.text("#flame-status .origin") == "estimated"


@pytest.mark.simulator
@pytest.mark.slow
def test_a_finding_leads_to_its_line_and_figure(write_page, each_browser, record, compile_program):
    """The branch is in the standard library's code, and its line has well predicted ones too."""
    browser = each_browser
    text = """
        #include <algorithm>
        #include <random>
        #include <vector>
        int main() {
            std::mt19937 random(1);
            std::vector<unsigned> numbers(20000), kept(numbers.size());
            for (auto &number : numbers) number = random();
            for (int round = 0; round < 20; round++)
                std::copy_if(numbers.begin(), numbers.end(), kept.begin(), [&](unsigned n) { return n >> round & 1; });
            return kept[0] == 0;
        }"""
    profile = record(compile_program("app.cc", "-O2", text=text), options=["-g", "--objects"])
    findings = profile.view("explain")["findings"]
    number, finding = next((i, f) for i, f in enumerate(findings) if f["kind"] == "unpredictable-branch")
    browser.open(write_page("report", "-i", profile.path))
    assert browser.texts(".finding .kind") == [each["kind"] for each in findings]
    assert browser.in_sight(".finding .head") and browser.in_sight(".frame") and browser.in_sight(".marked")
    browser.click(f".finding:nth-child({number + 1}) .head")
    assert finding["evidence"] in browser.text(".finding") and finding["advice"] in browser.text(".finding")
    assert marked(browser) == ("main", "10") and browser.in_sight("#listing-file") == ["app.cc"]
    rate = float(re.search(r"missed ([\d.]+)%", browser.text(".marked .remark"))[1])
    assert 45 < rate < 55 and f"({rate:.0f}%)" in finding["evidence"]
    browser.click("#listing .inlined a", "std::copy_if")
    assert browser.text("#listing-path") == "Inlined into main (app.cc:10)"
    assert browser.in_sight("#listing-file") == ["stl_algo.h"] and browser.texts("#listing .callout")
    browser.press("o")
    assert marked(browser) == ("main", "10")
    browser.set_window(500, 2000)  # where the graph's height follows its frames
    browser.wait()
    browser.press("t")
    assert browser.in_sight(".timeline .key")[0] == "main" and not browser.texts(".frame")


@pytest.mark.simulator
@pytest.mark.slow
def test_contended_cache_lines(show, browser, record, compile_program):
    text = """
        #include <pthread.h>
        _Alignas(64) volatile long hits[8];
        pthread_barrier_t start;
        static void *count(void *slot) {
            pthread_barrier_wait(&start);
            for (int i = 0; i < 100000; i++) hits[(long)slot]++;
            return 0;
        }
        int main(void) {
            pthread_t threads[2];
            pthread_barrier_init(&start, 0, 2);
            for (long i = 0; i < 2; i++) pthread_create(&threads[i], 0, count, (void *)(4 * i));
            for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
        }"""
    show(record(compile_program("hits.c", "-O2", "-pthread", text=text)).path, fragment="#list=cachelines")
    first = ".cacheline:first-of-type"
    assert browser.text(f"{first} .kind") == "false sharing" and "global hits" in browser.text(f"{first} p")
    assert sorted(row[2].split()[-1] for row in browser.cells(f"{first} tbody tr")) == ["0-7", "32-39"]
    assert sorted(browser.each(f"{first} .bytes > *", "[e.style.left, e.style.width]")) == [["0%", "12.5%"], ["50%", "12.5%"]]
    browser.click(f"{first} tbody tr")
    assert marked(browser) == ("count", "7")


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
    assert says in browser.text("#functions-status")
    assert "Left out: frames" in browser.text("#flame-limits")
    browser.click(".rest button")
    assert browser.texts(NAMES) == [f"f{30_000 - i}" for i in range(400)]
    browser.type("#filter", "f12345")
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
    browser.click(".fold button")
    browser.reload()
    assert len(code(browser, ".line")) == 1000 and marked(browser) == ("long", "705")
    browser.back()
    assert [row[3] for row in code(browser, ".fold")] == ["Show 296 colder lines"]


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_a_long_name_loses_its_outer_scopes_first(show, browser, tmp_path, width):
    scopes = "::".join(f"namespace_{number}" for number in range(20))
    names = [f"{scopes}::Lexer::scan", f"{scopes}::Lexer::get"]
    calls = f"fn={names[0]}\n1 1\ncfn={names[1]}\ncalls=1 1\n1 1\nfn={names[1]}\n1 1\n"
    (tmp_path / "long.out").write_text(f"events: Ir\n{calls}")
    show(tmp_path / "long.out", width=width, fragment="#calls=callees")
    assert [re.sub(r"^…(namespace_\d+::)*", "", text) for text in browser.texts(".frame")] == ["all", "Lexer::scan", "Lexer::get"]
    is_whole = "e.getBoundingClientRect().right <= e.closest('td, h2').getBoundingClientRect().right + 1 && e.scrollWidth <= e.clientWidth"
    for place in "#functions", "#calls", "#listing-title":
        assert set(browser.each(f"{place} .own", is_whole)) == {True}


@pytest.mark.simulator
@pytest.mark.slow
def test_a_finding_has_its_fields_and_gain_above_where_the_time_goes(show, browser, record, compile_program):
    profile = record(compile_program(FIXES, "-O2"), "scan", 50000, "none", 30)
    finding = next(each for each in profile.view("explain")["findings"] if each["kind"] == "low-line-use")
    show(profile.path)
    browser.click(".finding .kind", "low-line-use")
    (body,) = browser.texts(".finding .body")
    assert "`price` and `qty`, 16 of `Order`'s 224 bytes" in body
    gains = re.search(r"At most ([\d.]+)x faster; the change gives an estimated ([\d.]+)x", body).groups()
    assert [float(gain) for gain in gains] == pytest.approx([finding["max_speedup"], finding["predicted_speedup"]], abs=0.06)
    parts = browser.each(".top-down > *", "[e.title, 100 * e.offsetWidth / e.parentNode.offsetWidth]")
    assert sum(width for _, width in parts) == pytest.approx(100, abs=1.5)
    for title, width in parts:
        assert float(re.search(r"(\d+)%", title)[1]) == pytest.approx(width, abs=1)
    assert {"work", "data", "kernel"} <= {title.split()[0] for title, _ in parts}


@pytest.mark.simulator
@pytest.mark.slow
def test_two_profiles_have_the_source_of_what_changed(write_page, browser, record, compile_program, tmp_path):
    lines = ["int main(void) {", '    asm("nop");', '    asm("nop; nop");', "    return 0;", "}"]
    edited = ["// new", *lines[:2], '    asm(".rept 900; nop; .endr");', *lines[3:]]
    for name, text in ("old", lines), ("new", edited):
        record(compile_program("app.c", "-O0", text="\n".join(text)), options=["-e", "instructions"]).path.rename(tmp_path / name)
    browser.open(write_page("diff", "old", "new"))
    browser.click(NAMES, "main")
    assert [(row[0], row[1], row[4], row[5]) for row in browser.cells("#source tbody tr:not(.file)")] == [
        ("", "", "1", edited[0]),
        ("", "", "2", edited[1]),
        ("", "", "3", edited[2]),
        ("−2", "gone", "old", lines[2]),
        ("+900", "new", "4", edited[3]),
        ("", "", "5", edited[4]),
        ("", "", "6", edited[5]),
    ]
    browser.press("s")
    assert [row[0] for row in browser.cells("#lines tbody tr")] == ["+900", "−2"] and not browser.texts("#source")


def test_differential_flame_graph(write_page, each_browser, tmp_path):
    browser = each_browser
    for name, costs in [("old", dict(same=100, slower=100, gone=200)), ("new", dict(slower=300, same=100, added=200))]:
        calls = "".join(f"cfn={callee}\ncalls=1 5\n2 {cost}\n" for callee, cost in costs.items())
        callees = "".join(f"fn={callee}\n5 {cost}\n" for callee, cost in costs.items())
        (tmp_path / name).write_text(f"events: Ir\nfl=a.c\nfn=main\n{calls}{callees}")
    browser.open(write_page("diff", "old", "new"))
    assert browser.text(".tile strong") == "+50.00%"
    assert sorted(frames(browser)[2:]) == [("added", 2, 20), ("gone", 2, 20), ("same", 2, 20), ("slower", 2, 40)]
    colours = browser.each(".frame", "[e.title, getComputedStyle(e).backgroundColor]")
    channels = {name: [float(part) for part in re.findall(r"[\d.]+", colour)] for name, colour in colours}
    redness = {name: round((red - blue) / max(red, blue)) for name, (red, _, blue) in channels.items()}
    assert [redness[name] for name in ("slower", "added", "same", "gone")] == [1, 1, 0, -1]
    assert browser.cells("#functions tbody tr") == [
        ["+200", "+200.0%", "100", "300", "slower"],
        ["+200", "new", "", "200", "added"],
        ["−200", "gone", "200", "", "gone"],
    ]
    browser.select("#width", "Widths: new run")
    assert frames(browser)[2:] == [("slower", 2, 50), ("added", 2, 33), ("same", 2, 17)]
    browser.click(".frame[title=slower]")
    assert browser.text("#flame-status").startswith("slower100 → 300 Ir+200 (+200.00%)")
    assert [row[-1] for row in browser.cells("#lines tbody tr")] == ["a.c:5slower"]


def test_diff_replaces_neither_profile(misscope, sample):
    other = sample.with_name("other.out")
    other.write_text("events: Ir\nfn=main\n1 1\n")
    before = [path.read_bytes() for path in (sample, other)]
    for words in ([sample], [other], ["page.html", "--json"]):
        assert misscope("diff", sample, other, "--html", *words, cwd=sample.parent).returncode == 2
    assert [path.read_bytes() for path in sorted(sample.parent.iterdir())] == before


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
