"""bisect, on repositories with planted slowdowns."""

import pytest
from repositories import BROKEN, FAST, SLOWDOWNS, counting_to, repository, scripted  # noqa: F401

pytestmark = [pytest.mark.simulator, pytest.mark.needs("git", "gcc")]


def hashes(steps):
    return [step["commit"] for step in steps]


def test_bisect_skips_broken_commits_and_reuses_results(repository):
    commits = [repository.commit() for _ in range(3)]
    commits += [repository.commit(**BROKEN), repository.commit(**FAST)]
    commits += [repository.commit(**SLOWDOWNS["classify"]), repository.commit()]
    found = repository.json("bisect", commits[0], "HEAD")
    assert (found["commit"], found["untested"], found["functions"][0]["symbol"]) == (commits[5], [], "classify")
    assert found["changes"][-1]["main_part"] == "branch-cycles"
    assert repository.git("status", "--porcelain") == "?? misscope.ini"
    builds = repository.builds()
    assert commits[5] in repository.run("bisect", commits[0], "HEAD", "-b", "main").stdout
    assert repository.builds() == builds + 2
    assert "nothing to find" in repository.run("bisect", commits[0], commits[4], status=2).stderr
    assert "not an ancestor" in repository.run("bisect", "HEAD", commits[0], status=2).stderr


def test_the_largest_step_comes_first_and_broken_commits_are_named(repository, scripted):
    good, _, broken, small, large = scripted(10), scripted(11), scripted(10, "yes"), scripted(50), scripted(900)
    found = repository.json("bisect", good, "HEAD", "-j3")
    steps = [(step["commit"], hashes(step["untested"]), step["slower_later"]) for step in found["steps"]]
    assert (found["commit"], steps) == (large, [(large, [], False), (small, [broken], True)])


def test_bisect_enters_a_merged_branch(repository, scripted):
    good = scripted(10)
    repository.git("checkout", "-qb", "side")
    _, slow, _ = scripted(10), scripted(100), scripted(100)
    repository.git("checkout", "-q", "main")
    repository.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    found = repository.json("bisect", good, "HEAD", "--db", "misscope.db")
    assert (found["commit"], found["merge"]["subject"]) == (slow, "Merge")
    assert set(repository.stored("in_trend")) == {(0,)}
    repository.run("bench", "--revisions", "HEAD")
    assert sum(in_trend for (in_trend,) in repository.stored("in_trend")) == 2


@pytest.mark.slow
def test_bisect_from_a_commit_that_was_merged_in(repository, scripted):
    """As after `git pull`, the first parents lack the good commit, and here its speed-up too."""
    scripted(100)
    repository.git("checkout", "-qb", "upstream")
    good, _ = scripted(10), scripted(10)
    repository.git("checkout", "-q", "main")
    for _ in range(5):
        scripted(100)
    repository.git("merge", "-q", "--no-ff", "-m", "Merge", "upstream")
    before, slow, _ = scripted(10), scripted(100), scripted(100)
    found = repository.json("bisect", good, "HEAD")
    assert (found["commit"], found["before"]["commit"]) == (slow, before)


@pytest.mark.slow
def test_bisect_enters_a_branch_that_merged_its_base(repository, scripted):
    scripted(10)
    repository.git("checkout", "-qb", "side")
    _, slow = scripted(10), scripted(100)
    repository.git("checkout", "-q", "main")
    good = scripted(10)
    repository.git("checkout", "-q", "side")
    repository.git("merge", "-q", "--no-ff", "-m", "Catch up", "main")
    repository.git("checkout", "-q", "main")
    repository.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    found = repository.json("bisect", good, "HEAD")
    assert (found["commit"], found["merge"]["subject"]) == (slow, "Merge")


@pytest.mark.slow
@pytest.mark.parametrize("then, now", [(0, 100), (2000, 0)], ids=["false-step", "hidden-step"])
def test_bisect_notices_stale_results(repository, scripted, tmp_path, then, now):
    outside = tmp_path / "library"
    outside.write_text(counting_to(then))
    repository.suite(f"[benchmark a]\nrun = . {outside}; . ./count", "true", "metrics = instructions\nthreshold = 20%")
    good, stored, _, slow = scripted(10), scripted(10), scripted(10), scripted(900)
    repository.run("bench", "--revisions", stored)
    outside.write_text(counting_to(now))
    process = repository.run("bisect", good, "HEAD")
    assert f"The first slow commit is {slow}" in process.stdout and "stored results differ" in process.stderr


@pytest.mark.slow
def test_a_step_that_was_partly_undone_is_named_with_the_commit_that_did_so(repository, scripted):
    good, _, slow, mended, _ = scripted(100), scripted(105), scripted(900), scripted(200), scripted(200)
    found = repository.json("bisect", good, "HEAD")
    assert (hashes(found["steps"]), hashes(found["speedups"]), found["gradual"]) == ([slow], [mended], [])


@pytest.mark.slow
def test_a_step_that_was_reverted_is_not_blamed(repository, scripted):
    good, _, reverted, _, slow = scripted(100), scripted(100), scripted(900), scripted(100), scripted(200)
    found = repository.json("bisect", good, "HEAD")
    assert found["commit"] == slow
    assert [(step["commit"], step["undone"]) for step in found["steps"]] == [(slow, False), (reverted, True)]


@pytest.mark.slow
def test_gradual_growth_is_blamed_on_no_commit(repository, scripted):
    commits = [scripted(count) for count in (200, 225, 250, 275, 300)]
    found = repository.json("bisect", commits[0], "HEAD")
    (growth,) = found["gradual"]
    assert (found["commit"], found["steps"], growth["change"]) == (None, [], found["changes"][0]["change"])
    assert 0.4 < growth["change"] < 0.5 and found["functions"]
    step = scripted(400)
    text = repository.run("bisect", commits[0], "HEAD").stdout
    assert text.startswith("Most of the growth is gradual") and f"The largest step is {step}" in text


@pytest.mark.slow
def test_a_merge_is_blamed_if_its_branch_explains_little_of_it(repository, scripted):
    good = scripted(100)
    repository.git("checkout", "-qb", "side")
    scripted(150)
    repository.git("checkout", "-q", "main")
    repository.git("merge", "-q", "--no-ff", "--no-commit", "side")
    merge = scripted(900)
    found = repository.json("bisect", good, "HEAD")
    assert (hashes(found["steps"]), found["merge"]) == ([merge], None)


@pytest.mark.slow
def test_each_benchmark_has_its_own_steps(repository, scripted):
    """One of them fails around the other's step."""
    repository.suite("[benchmark a]\nrun = sh count\n[benchmark b]\nrun = sh other", "true", "metrics = instructions")
    good, broken = scripted(100, other=counting_to(100)), scripted(100, other="false")
    large, small = scripted(900), scripted(900, other=counting_to(200))
    steps = repository.json("bisect", good, "HEAD")["steps"]
    found = [(step["benchmark"], step["commit"], hashes(step["untested"])) for step in steps]
    assert found == [("a", large, []), ("b", small, [broken, large])]


@pytest.mark.slow
def test_the_search_has_a_limit(repository, scripted):
    good = scripted(10)
    for _ in range(110):
        scripted(10, "yes")
    bad = scripted(100)
    found = repository.json("bisect", good, "HEAD")
    assert (found["commit"], found["built"], hashes(found["unsearched"].values())) == (None, 102, [good, bad])
