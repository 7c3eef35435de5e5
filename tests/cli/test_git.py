"""misscope passes git's failures on, and builds what was committed whatever git's settings say."""

import os
import shutil

import pytest
from repositories import repository  # noqa: F401

pytestmark = pytest.mark.needs("git")

TIMED = "BenchmarkA-2 100 5 ns/op\n"
PYTEST = """{"machine_info": {}, "commit_info": {"id": "%s", "time": "2024-01-01T00:00:00Z"},
"benchmarks": [{"fullname": "x", "stats": {"median": 1}}]}"""


def import_text(repository, text, *options, status=0):
    (repository.folder / "results").write_text(text)
    return repository.run("history", "import", "results", *options, status=status)


def stored_commits(repository):
    return [row[0] for row in repository.stored("hash")] if (repository.folder / "misscope.db").exists() else []


def break_ownership(repository):
    repository.environment["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"


def break_configuration(repository):
    (repository.folder / ".git/config").write_text("[core\n")


def break_head(repository):
    (repository.folder / ".git/HEAD").unlink()


def break_commit(repository):
    commit = repository.git("rev-parse", "HEAD")
    path = repository.folder / ".git/objects" / commit[:2] / commit[2:]
    path.unlink()
    path.write_text("not a compressed object")


def remove_git(repository):
    repository.environment["PATH"] = str(repository.cache)


@pytest.mark.parametrize(
    "damage, complaint",
    [
        (break_ownership, "safe.directory"),
        (break_configuration, "bad config line"),
        (break_head, "not a git repository"),
        (break_commit, "unable to unpack"),
        (remove_git, "cannot run git"),
    ],
)
def test_a_failure_of_git_is_passed_on(repository, damage, complaint):
    commit = repository.commit()
    repository.suite(common="metrics = wall-time")
    damage(repository)
    for text, *options in [(TIMED,), (TIMED, "--commit", "HEAD"), (TIMED, "--commit", commit), (PYTEST % commit,)]:
        assert complaint in import_text(repository, text, *options, status=2).stderr
    for words in ["bench"], ["compare", "HEAD"], ["bisect", "HEAD", "HEAD"]:
        assert complaint in repository.run(*words, status=2).stderr
    assert stored_commits(repository) == []


def test_no_commit_is_made_up(repository):
    assert "finds no commit" in import_text(repository, TIMED, status=2).stderr
    repository.commit()
    for name in "HEAD~3", "mian", "origin/main":
        assert f"cannot find '{name}'" in import_text(repository, TIMED, "--commit", name, status=2).stderr
    assert stored_commits(repository) == []
    assert "git knows no commit" in import_text(repository, TIMED, "--commit", "build-7").stderr
    import_text(repository, TIMED, "--commit", "baseline", "--date", "2020-01-01")
    shutil.rmtree(repository.folder / ".git")
    assert "outside a repository" in import_text(repository, TIMED, "--commit", "HEAD", status=2).stderr
    assert sorted(stored_commits(repository)) == ["baseline", "build-7"]


def test_a_run_that_gives_the_same_file_again_belongs_to_its_own_commit(repository):
    counts = [100, 200, 100]
    commits = []
    for count in counts:
        commits.append(repository.commit())
        import_text(repository, f"{count},,instructions,1,100.00,,\n")
    assert repository.stored("hash, value") == list(zip(commits, counts))
    os.utime(repository.folder / "results", (0, 0))  # left over from an earlier run
    repository.commit()
    assert repository.json("history", "import", "results")["added"] == 0


def check_worktree(repository, check):
    repository.suite("[benchmark a]\nrun = true", check, "metrics = wall-time\nrepeats = 2")
    repository.run("bench")


def sparse_cone(repository):
    repository.git("sparse-checkout", "set", "--sparse-index", "other")


def sparse_by_hand(repository):
    repository.git("config", "core.sparseCheckout", "true")
    (repository.folder / ".git/info").mkdir(exist_ok=True)
    (repository.folder / ".git/info/sparse-checkout").write_text("/other/\n")


def conversions(repository):
    attributes = repository.cache / "git/attributes"
    attributes.parent.mkdir(parents=True)
    attributes.write_text("data filter=shout\n")
    repository.environment["XDG_CONFIG_HOME"] = str(repository.cache)
    settings = {"filter.shout.smudge": "tr a-z A-Z", "core.autocrlf": "true", "core.eol": "crlf", "core.symlinks": "false"}
    for name, value in settings.items():
        repository.git("config", name, value)


def output_settings(repository):
    settings = {"i18n.logOutputEncoding": "UTF-16", "log.showSignature": "true", "color.ui": "always", "core.abbrev": "4"}
    for name, value in settings.items():
        repository.git("config", name, value)


def replaced_file(repository):
    repository.git("replace", "HEAD:input/data", "HEAD:other/file")


def partial_clone(repository):
    repository.git("config", "uploadpack.allowFilter", "true")
    clone = repository.folder.with_name("clone")
    repository.environment.pop("GIT_NO_LAZY_FETCH", None)
    repository.git("clone", "-q", "--filter=blob:none", "--sparse", repository.folder.as_uri(), clone)
    repository.folder = clone


@pytest.mark.parametrize("setting", [sparse_cone, sparse_by_hand, conversions, output_settings, replaced_file, partial_clone])
def test_a_worktree_has_the_files_as_they_were_committed(repository, setting):
    (repository.folder / "link").symlink_to("input/data")
    repository.git("add", "link")
    commit = repository.commit("Größer", {"input/data": "abc\n", "other/file": "x\n", ".gitattributes": "data text\n"})
    setting(repository)
    check_worktree(repository, "test -L link && echo abc | cmp - input/data && echo x | cmp - other/file")
    assert repository.stored("hash, subject, status") == [(commit, "Größer", "ok")]


def test_files_that_a_partial_clone_cannot_fetch_are_an_error(repository):
    repository.commit(files={"input/data": "abc\n"})
    origin = repository.folder
    partial_clone(repository)
    shutil.rmtree(origin)
    repository.suite("[benchmark a]\nrun = true", "true", "metrics = wall-time")
    assert "promisor remote" in repository.run("bench", status=125).stderr
    assert stored_commits(repository) == []


@pytest.mark.needs("git-lfs")
def test_large_files_are_not_left_as_pointers(repository):
    repository.git("lfs", "install", "--local", "--skip-smudge")
    repository.commit(files={"data": "abc\n", ".gitattributes": "data filter=lfs\n"})
    assert "oid sha256" in repository.git("show", "HEAD:data")
    repository.git("config", "lfs.fetchexclude", "*")
    repository.environment["GIT_LFS_SKIP_SMUDGE"] = "1"
    check_worktree(repository, "echo abc | cmp - data")
