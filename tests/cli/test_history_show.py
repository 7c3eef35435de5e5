"""`history show` in the terminal, and its dashboard in a browser."""

import pytest
from histories import history  # noqa: F401
from pytest import approx
from web_browser import ENTER, HOME, LEFT, PAGE_UP, RIGHT
from web_browser import browser, chromium, each_browser, firefox  # noqa: F401

MARKUP = "</script><img src=x onerror=alert(1)>'); DROP TABLE results; --\x1b[2J"
SHOWN = MARKUP.replace("\x1b", "\\x1b")


def test_geometric_mean(history):
    """A benchmark that joins, fails or leaves makes no step; one of three that is 8 times slower
    doubles the mean."""
    history.add({"a": [2, 2, 2, 2, 16, 16], "b": [4, 4, "failed", 4, 4, 4], "c": [None, 27, 27, 27, 27, None], "zero": [0] * 6})
    history.add({"a": [5] * 6}, machine="other")
    (mean,) = history.json("show")["means"]
    assert [point["value"] for point in mean["points"]] == approx([6, 6, 6, 6, 12, 12])
    assert [change["commit"] for change in mean["changes"]] == ["c4"]


def test_the_mean_shows_its_change_from_first_to_last(history, browser):
    """It gets 4% worse, and then its last step is for the better."""
    history.add({name: [100, 100, 104, 104, 102.01, 102.01] for name in "ab"}, origin="simulated")
    assert history.json("show")["means"][0]["change"] == approx(0.0201)
    row = next(line for line in history.run("show").stdout.splitlines() if line.startswith("geometric mean"))
    assert row.split()[-5:] == ["+2.01%", "worse", "since", "c0", "simulated"]
    history.add({"creep": [1000, 1003, 1006]}, origin="simulated", metric="other")
    open_dashboard(history, browser)
    assert browser.text("#means .overall .worse") == "+2.01% worse" and "since c0" in browser.text("#means .overall")
    assert ["", "gradually, from c0 to c2", "creep"] in [[row[0], *row[2:4]] for row in browser.cells("#changes tbody tr")]


def test_terminal(history):
    history.add({"parse": [0.002] * 4 + ["failed"] + [0.003] * 3, MARKUP: [1] * 8}, unit="s", subject=MARKUP)
    text = history.run("show").stdout
    row = next(line for line in text.splitlines() if line.startswith("parse "))
    assert row.split() == ["parse", "time", "8", "▁▁▁▁x███", "3", "ms", "+50.0%", "worse", "c5", "measured"]
    assert "↑ +50.0% c5" in text and "↑ run failed" in text and "geometric mean of 2" in text
    for output in (text, history.run("changes").stdout):
        assert SHOWN in output and "\x1b" not in output


def open_dashboard(history, browser, **options):
    history.run("show", "--html", "page.html")
    browser.open(history.folder / "page.html", **options)


def test_dashboard(history, browser):
    series = {"parse": [100] * 10 + [400] * 10, MARKUP: [400] * 15 + [100] * 5, "link": [5] * 19 + ["failed"]}
    history.add(series, metric="instructions", origin="simulated", subject=lambda i: MARKUP if i == 15 else f"Step {i}")
    history.add({"parse": [0.5] * 20}, unit="s")
    open_dashboard(history, browser)
    assert browser.text("#summary") == "4 series, 2023-11-14 to 2023-11-15 · 1 worse · 1 better · 1 failing"
    assert browser.cells("#changes tbody tr") == [
        ["c15", "2023-11-15", SHOWN, SHOWN, "instructions", "400", "100", "-75.0% better", "simulated"],
        ["c10", "2023-11-15", "Step 10", "parse", "instructions", "100", "400", "+300.0% worse", "simulated"],
    ]
    assert browser.texts("#means h2") == ["Geometric mean of 3 benchmarks"]
    assert browser.texts("#means .marker text") == ["+58.7% c10", "-37.0% c15"]  # the cube root of 4
    assert browser.each("#series polyline", "e.points.length") == [20, 19, 20, 20]
    assert browser.each("img", "1") == [] and browser.script("return performance.getEntriesByType('resource')") == []

    browser.click("#changes button", "parse")
    assert browser.text(":focus h2") == "parse" and browser.text(":focus .marker text") == "+300.0% c10"

    browser.select("#metric", "time")
    assert browser.texts(".newest") == ["500 ms"] and browser.text("#changes footer") == "None."
    browser.select("#metric", "All metrics")
    browser.click("#changed")
    assert browser.texts("#series h2") == [SHOWN, "link", "parse"]
    browser.type("#search", "step 10")
    assert browser.texts("#series h2") == ["parse"]


@pytest.mark.slow
def test_many_series_on_a_narrow_screen(history, browser):
    history.add({f"b{i:02}": [1, 1, 1, 1 + (i == 89)] for i in range(90)})
    open_dashboard(history, browser, width=400, scheme="dark")
    assert len(browser.texts("#series h2")) == 40
    assert browser.script("return document.documentElement.scrollWidth") <= 400
    browser.click("#more")
    assert len(browser.texts("#series h2")) == 80
    browser.click("#changes button", "b89")
    assert browser.text(":focus h2") == "b89"


@pytest.mark.slow
def test_one_benchmark_and_its_values_by_touch_and_keys(history, each_browser):
    browser = each_browser
    history.add({"bench1": [100] * 10 + [400] * 10, "bench10": [7] * 20}, origin="simulated")
    open_dashboard(history, browser, fragment="#search=bench1", width=500)
    assert browser.texts("#series h2") == ["bench1", "bench10"]
    browser.find("#search").send_keys(ENTER)
    browser.reload()
    assert browser.view() == {"benchmark": "bench1"} and browser.texts(".trend h2") == ["bench1"]

    def value_and_commit():
        assert browser.each(".readout", "e.checkVisibility({visibilityProperty: true})") == [True]
        return browser.text(".readout").split(" · ")[:2]

    browser.touch(".chart svg", 0.5, 0.3, 0.02)
    assert value_and_commit() == ["100", "c0"]
    for keys, reaches in [(RIGHT * 12, ["400", "c12"]), (PAGE_UP, ["400", "c10"]), (LEFT, ["100", "c9"]), (HOME, ["100", "c0"])]:
        browser.press(keys)
        assert value_and_commit() == reaches
    browser.select("#benchmark", "bench10")
    assert browser.texts(".trend h2") == ["bench10"]
    browser.back()
    assert browser.texts(".trend h2") == ["bench1"]
