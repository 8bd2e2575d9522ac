import pytest

from tests.support.cluster import Cluster


@pytest.fixture
def fresh(tmp_path):
    """An embedded Cluster whose home doesn't exist yet. Start its `web` by hand."""
    cluster = Cluster("embedded", tmp_path)
    yield cluster
    cluster.stop()


@pytest.fixture
def refusal(fresh):
    """Runs a command that must fail with one line, and returns the line."""

    def run(*arguments, cluster=fresh, **env):
        done = cluster.command(*arguments, check=False, env=env)
        assert done.returncode == 1, done.stdout + done.stderr
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    return run
