"""The native runs of two revisions take turns, and no build replaces what another revision's run uses."""

import pytest
from repositories import counting_to, repository  # noqa: F401

pytestmark = pytest.mark.needs("git")
TIMED = "metrics = wall-time\nrepeats = 4\nthreshold = 1000000%\nclock-check = no"


def two_revisions(repository, run, build="cp side built"):
    repository.suite(f"[benchmark main]\nrun = {run}", build, TIMED)
    return [repository.commit(side, files={"side": side}) for side in "AB"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_order(repository, tmp_path, jobs):
    log = tmp_path / "log"
    base, head = two_revisions(repository, f'echo "$(cat built) $(git log -1 --format=%s)" >> {log}')
    repository.run("compare", base, head, "-j", jobs)
    order = "".join(log.read_text().split())
    traced, timed = order[:4], order[4:]
    assert sorted(traced) == list("AABB") and timed in ("AABBBBAA" * 2, "BBAAAABB" * 2)
    assert repository.builds() == 2 and len(repository.git("worktree", "list").splitlines()) == 1


def test_a_failure_ends_only_its_own_side(repository, tmp_path):
    log = tmp_path / "log"
    base, head = two_revisions(repository, f"cat built >> {log}; echo broken >&2; grep -q A built")
    failed = repository.run("compare", base, head, status=1)
    assert log.read_text() == "AB" + "ABAAA" and "broken" in failed.stdout


def test_a_build_that_writes_elsewhere_is_timed_before_the_next_replaces_it(repository, tmp_path):
    log, installed = tmp_path / "log", tmp_path / "installed"
    build = f'echo "printf $(cat side)" > {installed}; chmod +x {installed}'
    base, head = two_revisions(repository, f"{installed} >> {log}", build)
    repository.run("compare", base, head)
    assert log.read_text() == "AAAABBBB"


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("is_installed", [False, True])
def test_an_installed_file_that_the_command_does_not_name_is_noticed(repository, tmp_path, jobs, is_installed):
    """If the old revision is installed already, only the second build changes the file."""
    log, installed = tmp_path / "log", tmp_path / "installed"
    if is_installed:
        installed.write_text("A")
    # cp fails if the other build creates the file at the same moment.
    build = f"cmp -s side {installed} || cp -p side {installed} || cp -p side {installed}"
    base, head = two_revisions(repository, f"echo $(cat side {installed}) >> {log}", build)
    repository.run("compare", base, head, "-j", jobs)
    runs = log.read_text().split()
    assert runs.count("AA") >= 4 and runs.count("BB") >= 4 and set(runs[-8:]) == {"AA", "BB"}


@pytest.mark.slow
@pytest.mark.simulator
def test_builds_that_install_a_simulated_runs_file_do_not_run_side_by_side(repository, tmp_path):
    installed, begun = tmp_path / "installed", tmp_path / "begun"
    # No run starts before both builds have installed their file.
    build = f"cp count {installed}; echo >> {begun}; while [ $(wc -l < {begun}) -lt 2 ]; do sleep 0.01; done"
    repository.suite("[benchmark main]\nrun = sh job", build, "metrics = instructions")
    base, head = (repository.commit(files=dict(job=f". {installed}", count=counting_to(n))) for n in (1000, 2000))
    result = repository.json("compare", base, head, "-j", 2, status=1)
    assert result["changes"][0]["change"] == pytest.approx(1, abs=0.1)
    assert "one at a time" in result["warnings"][0]
