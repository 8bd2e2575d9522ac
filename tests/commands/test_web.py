import socket
from itertools import repeat

import pytest

from config import home
from config.web import announce, listen
from tests.support.cluster import Cluster
from tests.support.processes import PATIENCE

LIMIT = 2**20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cluster("embedded", tmp_path_factory.mktemp("web")) as cluster:
        yield cluster


def status_of(server, request):
    with socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE) as connection:
        connection.sendall(request)
        return int(connection.makefile("rb").readline().split()[1])


def test_a_chunked_body_is_read_whole(server):
    response = server.api.request("POST", "/api/preview", iter([b'{"when": "ev', b'ery 30m"}']))
    assert response.json["description"] == server.api.post("/api/preview", when="every 30m")["description"]


def test_the_limit_is_exact_and_its_refusal_has_the_shape_of_other_errors(server):
    body = b'{"when": "hourly"}'.ljust(LIMIT)
    assert server.api.request("POST", "/api/preview", body).status == 200
    for larger in (body + b" ", iter([body, b" "])):
        response = server.api.request("POST", "/api/preview", larger, headers={"Connection": "close"})
        assert response.status == 413
        assert response.json == {
            "detail": "The request is larger than the limit of 1,048,576 bytes.",
            "fields": {},
        }


def test_a_huge_body_is_refused_in_bounded_memory(server):
    process = server.web.tree()[0]
    before = process.memory_info().rss
    assert server.api.request("POST", "/api/preview", repeat(b" " * LIMIT, 100)).status == 413
    assert process.memory_info().rss - before < 30 * LIMIT


def test_a_body_that_is_announced_as_too_large_is_not_waited_for(server):
    request = b"POST /api/preview HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
    assert status_of(server, request) == 413


def test_a_query_that_is_not_escaped_is_a_bad_request(server):
    assert status_of(server, "GET /healthz?q=café HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()) == 400


def test_requests_share_database_connections(make_cluster):
    cluster = make_cluster("scaled", beats=0, workers=0)
    ours = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
    seen = set()
    for _ in range(40):
        cluster.api.get("/api/me")
        seen.update(cluster.sql(ours + " AND query LIKE '%sessions_app%'"))
    assert 1 <= len(seen) <= 16


def test_listening_everywhere_says_what_to_set(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(home, "ADDRESS", tmp_path / "address")
    monkeypatch.delenv("MEANWHILE_URL", raising=False)
    with listen("0.0.0.0", 0) as listener:
        announce(listener)
        assert home.served_address() == f"http://127.0.0.1:{listener.getsockname()[1]}"
    assert "set MEANWHILE_URL" in capsys.readouterr().out
