import pytest

from .rig import Rig


@pytest.fixture(scope="package")
def rigs():
    """By mode, each started when it is first needed."""
    made = {}
    yield made
    for rig in made.values():
        rig.stop()


@pytest.fixture
def rig(rigs, mode, tmp_path_factory):
    """A Rig that fails to start or to tidy up is not handed to the next test."""
    rig = rigs.pop(mode, None) or Rig(mode, tmp_path_factory.mktemp(mode))
    try:
        yield rig.start()
        rig.tidy()
    except BaseException:
        rig.stop()
        raise
    rigs[mode] = rig
