from scheduling.panel.urls import urlpatterns


def test_no_two_addresses_share_a_name():
    names = [pattern.name for pattern in urlpatterns]
    assert sorted(names) == sorted(set(names))
