"""The GitHub Action and the job for GitLab, against a release that is served on loopback.

The steps come from action.yml and gitlab-ci.yml themselves. The release's tarball only links to the build under
test; test_portable.py has the real one.
"""

import functools
import hashlib
import http.server
import os
import platform
import re
import subprocess
import tarfile
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from repositories import repository, scripted  # noqa: F401

yaml = pytest.importorskip("yaml")
pytestmark = pytest.mark.needs("git", "curl", "xz")

PUBLISHER = "someone/their-copy"
REGRESSION = "### 1 benchmark got worse"
NO_COMPARISON = "### No comparison was made"


@pytest.fixture(scope="module")
def version(misscope):
    return misscope("--version").stdout.split()[1]


@pytest.fixture
def release(tmp_path, misscope_path, version):
    """Its files lie where GitHub would serve them."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    served, name = tmp_path / "served", f"misscope-{version}-linux-{platform.machine()}"
    folder = served / PUBLISHER / "releases/download" / f"v{version}"
    folder.mkdir(parents=True)
    tarball = folder / f"{name}.tar.xz"
    with tarfile.open(tarball, "w:xz", preset=0) as archive:
        link = tarfile.TarInfo(f"{name}/bin/misscope")
        link.type, link.linkname = tarfile.SYMTYPE, str(misscope_path)
        archive.addfile(link)
    digest = hashlib.sha256(tarball.read_bytes()).hexdigest()
    (folder / "SHA256SUMS").write_text(f"{'0' * 64}  other.tar.xz\n{digest}  {tarball.name}\n")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        yield SimpleNamespace(address=address, folder=folder, tarball=tarball, digest=digest)
        server.shutdown()


@pytest.fixture
def check_out(repository, tmp_path):
    """As actions/checkout does by default: one commit, with no branch and no history."""

    def clone(commit):
        workspace = tmp_path / "work space"
        repository.git("init", "-q", workspace)
        for words in f"remote add origin {repository.folder.as_uri()}", f"fetch -q --depth=1 origin {commit}", "checkout -q FETCH_HEAD":
            repository.git("-C", workspace, *words.split())
        (workspace / "misscope.ini").write_text((repository.folder / "misscope.ini").read_text())
        return workspace

    return clone


@pytest.fixture
def action(root, release, repository, tmp_path):
    """action(workspace, context of GitHub, **inputs) runs the steps that have a script, until one fails."""
    definition = yaml.safe_load((root / "action.yml").read_text())

    def run(workspace, github={}, **inputs):
        assert set(inputs) <= set(definition["inputs"])
        context = {f"inputs.{name}": inputs.get(name, each["default"]) for name, each in definition["inputs"].items()}
        context |= {f"github.{name}": value for name, value in {"action_repository": PUBLISHER, **github}.items()}

        def expand(text):
            return re.sub(r"\$\{\{ (.*?) }}", lambda match: next(filter(None, map(context.get, match[1].split(" || "))), ""), text)

        files = {name: tmp_path / name for name in ("GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        environment = {**repository.environment, **files, "RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": root}
        environment |= dict(GITHUB_SERVER_URL=release.address, no_proxy="127.0.0.1")
        environment |= dict(GITHUB_EVENT_NAME=github.get("event_name", "push"), GITHUB_SHA=github.get("sha", ""))
        log = ""
        for step in definition["runs"]["steps"]:
            if "run" not in step or (step.get("if") == "inputs.compare != 'false'" and inputs.get("compare") == "false"):
                continue
            variables = {name: expand(value) for name, value in step["env"].items()}
            variables["PATH"] = ":".join([*files["GITHUB_PATH"].read_text().splitlines(), os.environ["PATH"]])
            options = dict(cwd=workspace / expand(step.get("working-directory", ".")), env=environment | variables)
            result = subprocess.run([step["shell"], "-ec", step["run"]], capture_output=True, text=True, **options)
            log += result.stdout + result.stderr
            if result.returncode:
                break
        path, output, summary = (file.read_text() for file in files.values())
        artifact = Path(output.removeprefix("folder=").strip()) if output else None
        return SimpleNamespace(status=result.returncode, log=log, path=path.strip(), summary=summary, artifact=artifact)

    return run


@pytest.fixture
def pull_request(repository, scripted):
    """Its first commit is slow and its second harmless. The target branch has moved on since it began."""
    start = scripted(10)
    repository.git("checkout", "-q", "-b", "feature")
    scripted(100)
    head = scripted(100, note="harmless")
    repository.git("checkout", "-q", "main")
    repository.git("commit", "-q", "--allow-empty", "-m", "Move on")
    target = repository.git("rev-parse", "HEAD")
    repository.git("checkout", "-q", "--detach")
    repository.git("merge", "-q", "--no-edit", "feature")
    repository.git("update-ref", "refs/pull/1/merge", "HEAD")
    merge = repository.git("rev-parse", "HEAD")
    event = {"event_name": "pull_request", "sha": merge, "event.pull_request.base.sha": target}
    return SimpleNamespace(start=start, head=head, target=target, merge=merge, event=event)


@pytest.mark.simulator
def test_a_slower_pull_request_fails_with_a_summary_and_a_page(action, check_out, pull_request):
    ran = action(check_out(pull_request.merge), pull_request.event)
    assert ran.status == 1 and ran.summary.startswith(REGRESSION), ran.log
    assert pull_request.target[:7] in ran.summary
    assert (ran.artifact / "comparison.md").read_text() == ran.summary
    assert "<html" in (ran.artifact / "comparison.html").read_text()


@pytest.mark.slow
@pytest.mark.simulator
@pytest.mark.parametrize("case", ["head", "push", "merge queue", "branch", "remote branch"])
def test_every_commit_since_the_base_is_judged(action, check_out, pull_request, case):
    event, inputs = {
        "head": (pull_request.event, {}),
        "push": ({"event.before": pull_request.start}, {}),
        "merge queue": ({"event_name": "merge_group", "event.merge_group.base_sha": pull_request.start}, {}),
        "branch": ({}, {"base": "main"}),
        "remote branch": ({}, {"base": "origin/main"}),
    }[case]
    ran = action(check_out(pull_request.head), event, **inputs)
    assert ran.status == 1 and ran.summary.startswith(REGRESSION) and pull_request.start[:7] in ran.summary, ran.log


@pytest.mark.slow
@pytest.mark.simulator
def test_arguments_may_be_quoted_and_are_not_run(action, check_out, pull_request):
    workspace = check_out(pull_request.merge)
    (workspace / "misscope.ini").rename(workspace / "$(touch ran) *.ini")
    ran = action(workspace, pull_request.event, arguments="--threshold 1000%\n--suite '$(touch ran) *.ini'")
    assert ran.status == 0 and ran.summary.startswith("### ") and NO_COMPARISON not in ran.summary, ran.log
    assert not (workspace / "ran").exists()


@pytest.mark.parametrize(
    "event, inputs, reason",
    [
        ({"event.before": "0" * 40}, {}, "names no commit to compare with"),
        pytest.param({}, {"base": "absent"}, "Cannot fetch the base", marks=pytest.mark.slow),
        pytest.param({}, {"base": "HEAD", "arguments": "-b 'a"}, "open quote", marks=pytest.mark.slow),
        pytest.param({}, {"base": "HEAD", "arguments": "--suite absent.ini"}, "absent.ini", marks=pytest.mark.slow),
    ],
)
def test_no_comparison_is_a_failure_that_says_so(action, check_out, scripted, event, inputs, reason):
    ran = action(check_out(scripted(10)), event, **inputs)
    assert ran.status == 2 and reason in ran.log and ran.summary.startswith(NO_COMPARISON)


@pytest.mark.slow
def test_a_checkout_of_the_target_branch_is_not_passed(action, check_out, pull_request):
    event = pull_request.event | {"event_name": "pull_request_target", "sha": pull_request.target}
    ran = action(check_out(pull_request.target), event)
    assert ran.status == 2 and "none of this event's new commits" in ran.log


def test_only_installing_from_a_mirror_with_a_pinned_checksum(action, release, tmp_path, misscope_path):
    (release.folder / "SHA256SUMS").unlink()
    release.folder.rename(tmp_path / "served/mirror")
    ran = action(tmp_path, compare="false", url=f"{release.address}/mirror/", sha256=release.digest.upper())
    assert (ran.status, ran.summary) == (0, ""), ran.log
    assert Path(ran.path, "misscope").resolve() == misscope_path


@pytest.mark.parametrize("fault", ["changed", "pinned", "not listed", "absent"])
def test_a_tarball_that_is_not_the_expected_one_is_not_unpacked(action, release, tmp_path, fault):
    if fault == "changed":
        release.tarball.write_bytes(release.tarball.read_bytes() + bytes(4))  # xz allows this padding
    elif fault == "not listed":
        (release.folder / "SHA256SUMS").write_text("")
    elif fault == "absent":
        release.tarball.unlink()
    ran = action(tmp_path, sha256="f" * 64 if fault == "pinned" else "")
    reason = {"not listed": "does not list", "absent": "Cannot download"}.get(fault, "has the checksum")
    assert ran.status == 1 and re.search(f"^::error .*{reason}", ran.log, re.MULTILINE)
    assert ran.path == "" and not list(tmp_path.glob("misscope-*/*/bin"))


@pytest.mark.slow
@pytest.mark.simulator
@pytest.mark.parametrize("case", ["detached", "merged results", "damaged"])
def test_the_job_for_gitlab(root, release, repository, pull_request, tmp_path, case):
    text = (root / "examples/workflows/gitlab-ci.yml").read_text()
    (job,) = yaml.safe_load(text.replace("https://github.com/OWNER/misscope", f"{release.address}/{PUBLISHER}")).values()
    variables = dict(CI_MERGE_REQUEST_DIFF_BASE_SHA=pull_request.start, no_proxy="127.0.0.1", TMPDIR=tmp_path)
    if case == "merged results":
        variables["CI_MERGE_REQUEST_TARGET_BRANCH_SHA"] = pull_request.target
    else:
        repository.git("checkout", "-q", pull_request.head)
    if case == "damaged":
        release.tarball.write_bytes(release.tarball.read_bytes() + bytes(4))
    options = dict(cwd=repository.folder, env=repository.environment | job["variables"] | variables)
    result = subprocess.run(["sh", "-ec", "\n".join(job["script"])], capture_output=True, text=True, **options)
    expected = {"detached": pull_request.start[:7], "merged results": pull_request.target[:7], "damaged": "FAILED"}
    assert result.returncode == 1 and expected[case] in result.stdout, result.stderr
    assert (repository.folder / job["artifacts"]["paths"][0]).exists() == (case != "damaged")


def test_the_examples_and_the_manual_name_this_version(root, version):
    files = [*root.glob("examples/workflows/*"), *root.glob("docs/*.md"), root / "README.md"]
    pattern = r'(?:misscope@v|MISSCOPE_VERSION: "|misscope-)(\d+\.\d+\.\d+)'
    assert {found for file in files for found in re.findall(pattern, file.read_text())} == {version}


@pytest.mark.needs("actionlint")
def test_the_workflows_pass_actionlint(root):
    workflows = [*root.glob(".github/workflows/*"), *root.glob("examples/workflows/*")]
    result = subprocess.run(["actionlint", *(each for each in workflows if "gitlab" not in each.name)], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
