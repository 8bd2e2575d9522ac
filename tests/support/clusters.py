"""Fixtures that give a test its own Cluster, and show its logs when the test fails."""

import pytest

from .cluster import MODES, Cluster

CLUSTERS = pytest.StashKey[list]()


@pytest.fixture
def make_cluster(request, tmp_path):
    """`make_cluster(mode, env={...}, workers=2)` is started, or with `start=False` only prepared."""
    made = request.node.stash.setdefault(CLUSTERS, [])

    def make(mode="embedded", env=None, *, start=True, **options):
        cluster = Cluster(mode, tmp_path / f"cluster-{len(made)}", env, **options)
        made.append(cluster)
        return cluster.start() if start else cluster.prepare()

    yield make
    for cluster in made:
        cluster.stop()


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture
def cluster(make_cluster, mode):
    return make_cluster(mode)


@pytest.fixture
def embedded(make_cluster):
    return make_cluster("embedded")


@pytest.fixture
def scaled(make_cluster):
    return make_cluster("scaled")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        wider = [value for value in item.funcargs.values() if isinstance(value, Cluster)]
        for cluster in {*item.stash.get(CLUSTERS, []), *wider}:
            if any(process.log() for process in cluster.processes):
                report.sections.append((f"Logs of the {cluster.mode} cluster", cluster.logs(last=60)))
    return report
