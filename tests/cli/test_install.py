"""The installed tree, its man pages, the tarballs and the package."""

import json
import os
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from console_blocks import follow
from installing import install, listed_commands, options_in_help, output_of, portable_tarball, prefix

NOBODY = 65534


def without_spaces(text):
    return "".join(text.split())


@pytest.mark.needs("man", "groff")
def test_man_pages_have_the_whole_help_and_no_warnings(misscope, prefix):
    helps = {f"misscope-{name}": misscope("help", name).stdout for name in listed_commands(misscope)}
    helps["misscope-valgrind"] = output_of(prefix / "bin/misscope-valgrind", "--help")
    assert {page.stem for page in (prefix / "share/man/man1").iterdir()} == {"misscope", *helps}
    environment = {"PATH": os.environ["PATH"], "MANPATH": prefix / "share/man", "LC_ALL": "C.UTF-8"}

    def read(name):
        result = subprocess.run(["man", "--warnings=w", name], capture_output=True, text=True, env=environment)
        assert (result.returncode, result.stderr) == (0, ""), name
        return without_spaces(result.stdout)

    overview = read("misscope")
    for name, text in helps.items():
        assert f"{name}(1)" in overview
        page = read(name)
        summary = text.split("\n\n", 1)[1].split("Help Options:")[0].split("All tools:")[0]
        assert without_spaces(summary) in page
        for option, description in options_in_help(text).items():
            assert option in page
            assert option == "--help" or without_spaces(description) in page


def test_installed_models_are_the_built_in_ones(misscope, prefix, root):
    names = sorted(path.name for path in (root / "data/cpu-models").glob("*.ini"))
    folder = prefix / "share/misscope/cpu-models"
    assert sorted(path.name for path in folder.glob("*.ini")) == names
    assert "[l1d]" in output_of(prefix / "bin/misscope", "models", folder / "generic.ini")


@pytest.mark.needs("pkg-config", "gcc")
@pytest.mark.simulator
def test_a_staged_tree_works_after_it_is_moved(misscope_path, tmp_path):
    install(misscope_path, "/opt/misscope", DESTDIR=str(tmp_path / "stage"))
    moved = (tmp_path / "stage/opt/misscope").rename(tmp_path / "my tools")
    environment = {**os.environ, "PKG_CONFIG_LIBDIR": str(moved / "share/pkgconfig")}
    flags = shlex.split(output_of("pkg-config", "--cflags", "misscope", env=environment))
    assert Path(flags[0].removeprefix("-I")).resolve() == (moved / "include").resolve()
    source = "#include <misscope.h>\nint main(void) { return 0; }"
    output_of("gcc", *flags, "-xc", "-", "-o", tmp_path / "program", input=source)
    output_of(moved / "bin/misscope-valgrind", "--tool=cachegrind", "--cachegrind-out-file=out", "./program", cwd=tmp_path)
    assert "fn=main" in (tmp_path / "out").read_text()


@pytest.mark.parametrize("typed", ["local", "./local/"])
def test_a_prefix_as_people_type_it_and_installing_twice(misscope, misscope_path, tmp_path, typed):
    (tmp_path / "local").mkdir()
    (tmp_path / "dotfiles").mkdir()
    (tmp_path / "local/bin").symlink_to("../dotfiles")
    for _ in range(2):
        install(misscope_path, typed, cwd=tmp_path)
    assert output_of(tmp_path / "local/bin/misscope", "--version") == misscope("--version").stdout


@pytest.fixture(scope="module")
def release(root):
    """One build of the last commit, cloned by URL, is installed and packed, and then deleted."""
    for program in ("git", "make", "dpkg-shlibdeps"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    if not (root / ".git").exists():
        pytest.skip("this is not a git checkout")
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as name:
        folder, clone = Path(name), Path(name) / "clone"
        folder.chmod(0o755)
        output_of("git", "clone", "--depth=1", root.as_uri(), clone)
        outer_make = ("MAKEFLAGS", "BUILD", "DESTDIR")
        environment = {key: value for key, value in os.environ.items() if key not in outer_make}
        output_of("make", "install", "dist", "deb", "portable", "PREFIX=~/git", f"HOME={folder}", cwd=clone, env=environment, umask=0o022)
        (tarball,), (package,) = clone.glob("build/*.tar.gz"), clone.glob("build/*.deb")
        (portable,) = clone.glob("build/*.tar.xz")
        made = SimpleNamespace(
            folder=folder,
            portable=portable.rename(folder / portable.name),
            tarball=tarball.rename(folder / tarball.name),
            package=package.rename(folder / package.name),
            sources=output_of("git", "ls-files", "-z", cwd=clone).split("\0")[:-1],
        )
        shutil.rmtree(clone)
        output_of("dpkg-deb", "--extract", made.package, folder / "package")
        (folder / "portable").mkdir()
        output_of("tar", "-xf", made.portable, "--strip-components=1", "-C", folder / "portable")
        yield made


@pytest.fixture(params=["git", "package/usr", "portable"])
def newcomer(request, release):
    """A user who is not root, with an empty `home` and one way of installing on the PATH."""
    home, prefix = Path(tempfile.mkdtemp(dir=release.folder)), release.folder / request.param
    options = dict(cwd=home, env={"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin:/bin", "MISSCOPE_PREFER": "simulated"})
    if os.geteuid() == 0:
        options |= dict(user=NOBODY, group=NOBODY, extra_groups=[])
        os.chown(home, NOBODY, NOBODY)
    return SimpleNamespace(home=home, manual=prefix / "share/doc/misscope", options=options)


@pytest.mark.slow
@pytest.mark.simulator
@pytest.mark.parametrize("newcomer", ["portable"], indirect=True)  # test_tutorial.py has the ordinary executables
def test_the_tutorial_runs_as_written_with_the_checkout_gone(newcomer):
    output_of("cp", "-r", newcomer.manual / "examples", ".", **newcomer.options)
    follow(newcomer.manual / "docs/tutorial.md", **newcomer.options)


@pytest.mark.slow
@pytest.mark.simulator
@pytest.mark.needs("xz")
def test_a_user_runs_the_main_job_with_the_checkout_gone(newcomer):
    home = newcomer.home
    text = "".join(f"{number * number}\n" for number in range(20000))
    (home / "squares").write_text(text)
    (home / "squares").chmod(0o644)
    script = """
        misscope stat --source simulated --json -o stat.json -- xz -c squares > squares.xz
        misscope-valgrind -q --tool=callgrind --callgrind-out-file=calls xz -dc squares.xz"""
    assert output_of("sh", "-ec", script, **newcomer.options) == text
    assert (home / "stat.json").stat().st_uid != 0
    assert json.loads((home / "stat.json").read_text())["events"]["instructions"]["value"] > len(text)
    assert "lzma_code" in (home / "calls").read_text()


@pytest.mark.slow
def test_another_build_of_the_commit_gives_the_same_portable_tarball(release, portable_tarball, root):
    if output_of("git", "status", "--porcelain", cwd=root):
        pytest.skip("the checkout differs from its last commit")
    assert release.portable.read_bytes() == portable_tarball.read_bytes(), "is the build under test configured as by `make`?"


@pytest.mark.slow
def test_the_tarball_has_every_source_and_nothing_else(release):
    top = release.tarball.name.removesuffix(".tar.gz")
    with tarfile.open(release.tarball) as archive:
        names = {member.name for member in archive if not member.isdir()}
    assert names == {f"{top}/{name}" for name in release.sources}


@pytest.mark.slow
def test_the_package_follows_debians_layout(release):
    assert "libglib2.0-0" in output_of("dpkg-deb", "--field", release.package, "Depends")
    rows = [line.split() for line in output_of("dpkg-deb", "--contents", release.package).splitlines()]
    assert {row[1] for row in rows} == {"root/root"}
    assert {row[0] for row in rows} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"}
    assert {row[5] for row in rows} >= {
        "./usr/include/misscope.h",
        "./usr/share/bash-completion/completions/misscope",
        "./usr/share/doc/misscope/copyright",
        "./usr/share/man/man1/misscope-stat.1.gz",
        "./usr/share/misscope/cpu-models/generic.ini",
        "./usr/share/pkgconfig/misscope.pc",
        "./usr/share/zsh/vendor-completions/_misscope",
    }
