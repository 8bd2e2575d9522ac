"""Meanwhile installed outside the checkout. The new environments borrow this one's dependencies."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.client import Api
from tests.support.needs import need, slow
from tests.support.newcomer import assert_runs_a_schedule, assert_serves_the_panel, printed_links, sign_in
from tests.support.processes import Process, free_port, wait_until
from tests.support.template import ROOT, environment


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def wheel(folder):
    slow()
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a repository that holds the checkout as it stands."""
    need(bool(shutil.which("git")), "git")
    run("git", "init", folder)
    git = ["git", "--git-dir", folder / ".git", "--work-tree", ROOT]
    run(*git, "add", ".", cwd=ROOT)
    author = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com", "-c", "commit.gpgsign=false"]
    run(*git, *author, "commit", "--no-verify", "--message", "As it stands")
    return f"git+{folder.as_uri()}"


def install(source, prefix):
    venv.create(prefix, symlinks=True)
    python = prefix / "bin" / "python"
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    run(
        python,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "-I",
        source,
        cwd=prefix,
    )
    assert run(python, "-c", "import config; print(config.__file__)", cwd=prefix).startswith(str(packages))
    return prefix / "bin" / "meanwhile"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_does_the_job_from_an_empty_folder(source, tmp_path):
    meanwhile = install(source(tmp_path / "source"), tmp_path / "venv")
    (empty := tmp_path / "empty").mkdir()
    place = {"cwd": empty, "env": environment(tmp_path / "home")}
    url = f"http://127.0.0.1:{(port := free_port())}"
    with Process("serve", [meanwhile, "serve", "--port", port], tmp_path, **place) as server:
        wait_until(lambda: printed_links(server.log()) or not server.alive)
        assert server.alive, server.log()
        assert sign_in(printed_links(server.log())[0])
        assert_serves_the_panel(url)
        assert_runs_a_schedule(Api(url, run(meanwhile, "token", "create", "--admin", **place)))
        assert server.term() == 0
    assert list(empty.iterdir()) == []
