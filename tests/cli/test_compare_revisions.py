"""Which two revisions compare takes: merge bases, the working tree, and shallow clones."""

import os

import pytest
from repositories import repository, snapshot  # noqa: F401

pytestmark = pytest.mark.needs("git")


@pytest.fixture
def project(repository):
    """Its build logs the file `data`, so `seen` returns what was built, and the comparison."""
    log = repository.cache.with_name("seen")
    common = "metrics = wall-time\nrepeats = 2\nthreshold = 100000%"
    repository.suite("[benchmark a]\nrun = true", f"cat data* >> {log}; echo >> {log}", common)

    def seen(*words):
        log.write_text("")
        document = repository.json("compare", *words)
        return log.read_text().split(), document

    repository.seen = seen
    repository.refusal = lambda *words: repository.run("compare", *words, status=2).stderr
    repository.commit(files=dict(data="first"))
    repository.commit(files=dict(data="fork"))
    repository.git("branch", "topic")
    repository.commit(files=dict(data="main"))
    repository.git("checkout", "-q", "topic")
    repository.commit(files=dict(data="topic"))
    return repository


def test_the_forms_of_naming_two_revisions(project):
    assert project.seen("main")[0] == project.seen("main...")[0] == ["fork", "topic"]
    assert project.seen("main", "topic")[0] == ["main", "topic"]
    assert project.seen("topic...main")[0] == ["fork", "main"]
    assert "is a range" in project.refusal("main..topic")
    assert "is empty" in project.refusal("")
    project.git("checkout", "-q", "HEAD~")
    built, document = project.seen("main")
    assert built == ["fork", "fork"] and "compared with itself" in document["warnings"][0]
    project.git("checkout", "-q", "--orphan", "unrelated")
    project.commit()
    assert "no common ancestor" in project.refusal("main")


def test_the_working_tree_is_measured_and_left_alone(project):
    project.commit(files={"data-deleted": "-deleted", "data-hidden": "-old"})
    project.git("update-index", "--assume-unchanged", "data-hidden")
    project.git("update-index", "--split-index")
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "--unset", "user.name")
    for name in "data", "data-added", "data-hidden", "data-promised", "data-untracked":
        (project.folder / name).write_text(name.removeprefix("data") or "staged")
    project.git("add", "data", "data-added")
    project.git("add", "--intent-to-add", "data-promised")
    (project.folder / "data").write_text("edited")
    (project.folder / "data-deleted").unlink()

    def all_but_objects():
        """Git sets the time of a shared index whenever it reads one."""
        files = snapshot(project.folder).items()
        return {path: "sharedindex" in path.name or facts for path, facts in files if "objects" not in path.parts}

    before = all_but_objects()
    built, document = project.seen("--working-tree")
    assert built == ["topic-deleted-old", "edited-added-hidden-promised"]
    assert (document["working_tree"], document["warnings"]) == (True, [])
    assert all_but_objects() == before
    built, document = project.seen("--working-tree", "main")
    assert built[0] == "main" and "'main...'" in document["warnings"][0]
    assert project.seen("--working-tree", "main...")[0][0] == "fork"
    assert "only the old one" in project.refusal("--working-tree", "main", "topic")


def test_an_edit_in_the_second_of_the_commit_is_seen(project):
    """Its size and time are those in the index, so only the index's own time gives it away."""
    data, moment = project.folder / "data", (1e9, 1e9)
    project.git("config", "core.trustCtime", "false")
    os.utime(data, moment)
    project.git("add", "data")
    os.utime(project.folder / ".git/index", moment)
    data.write_text("TOPIC")
    os.utime(data, moment)
    assert project.seen("--working-tree")[0] == ["topic", "TOPIC"]


def test_a_commit_against_itself_does_not_pass_uncommitted_changes(project):
    assert project.seen("HEAD")[0] == ["topic", "topic"]
    (project.folder / "data").write_text("edited")
    for words in ["HEAD"], ["topic"], ["HEAD", "HEAD"], ["topic...HEAD"]:
        assert "--working-tree" in project.refusal(*words)


def test_a_shallow_clone_is_told_what_to_fetch(project):
    origin, project.folder = project.folder, project.folder.with_name("clone")
    project.folder.mkdir()
    project.git("clone", "-q", "--depth=1", "--no-single-branch", origin.as_uri(), ".")
    (project.folder / "misscope.ini").write_text((origin / "misscope.ini").read_text())
    assert "name 'origin/main'" in project.refusal("main")
    for name in "origin/main", "HEAD^":
        assert "git fetch --unshallow" in project.refusal(name)
    assert "fetch-depth: 0" in project.run("bisect", "origin/main", "HEAD", status=2).stderr
    project.git("fetch", "-q", "--deepen=1")
    assert project.seen("origin/main")[0] == ["fork", "topic"]
