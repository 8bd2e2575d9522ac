"""The files of docker/, without a container engine: their commands run as plain processes."""

import os
import re
import secrets
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress

import yaml

from config.child import longest_stop
from tests.support.cluster import Api, Cluster, wait_until
from tests.support.needs import need
from tests.support.newcomer import assert_runs_a_schedule, printed_links, sign_in
from tests.support.processes import Process, free_port
from tests.support.services import Redis, shared_postgres
from tests.support.template import ROOT

DOCKER = ROOT / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]


def test_the_compose_file_has_no_default_secret_and_publishes_only_the_web_on_loopback():
    secrets_used = re.findall(r"\$\{\w*(?:PASSWORD|KEY)(..)", (DOCKER / "compose.yaml").read_text())
    assert set(secrets_used) == {":?"}
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"web": ["127.0.0.1:8000:8000"]}


def test_supervisors_wait_longer_than_a_graceful_stop():
    assert int(SERVICES["worker"]["stop_grace_period"].removesuffix("s")) > longest_stop()
    assert (
        int(re.search(r"TimeoutStopSec=(\d+)", (DOCKER / "meanwhile.service").read_text())[1])
        > longest_stop()
    )


def test_the_compose_files_commands_run_a_schedule_and_pass_their_health_checks(tmp_path):
    cluster = Cluster("scaled", tmp_path, beats=0, workers=0)

    def command(service):
        """As written, but on a free loopback port."""
        local = {"0.0.0.0": "127.0.0.1", "8000": cluster.port}
        return [local.get(word, word) for word in SERVICES[service]["command"]]

    def is_healthy(service):
        _, _, *check = SERVICES[service]["healthcheck"]["test"]
        return cluster.command(*check, "--port", cluster.port, check=False).returncode == 0

    with Redis() as redis:
        values = {
            "DATABASE_URL": shared_postgres().fresh_database(),
            "REDIS_URL": redis.url,
            "MEANWHILE_SECRET_KEY": secrets.token_hex(32),
            "MEANWHILE_URL": cluster.url,
        }
        cluster.env |= {name: values[name] for name in SERVICES["web"]["environment"]}
        cluster.command(*command("migrate"))
        cluster.web, *others = [cluster.add(*command(name)) for name in ("web", "beat", "worker")]
        try:
            cluster.wait_ready(*[process.start() for process in (cluster.web, *others)])
            (link,) = printed_links(cluster.command("user", "add", "admin", "--admin").stdout)
            assert sign_in(link)
            assert_runs_a_schedule(
                Api(cluster.url, cluster.command("token", "create", "--admin").stdout.strip())
            )
            assert all(map(is_healthy, ["web", "beat", "worker"]))
            assert cluster.term() == [0, 0, 0]
            assert not any(map(is_healthy, ["web", "worker"]))
        finally:
            cluster.stop()


def nginx(folder, port, upstream):
    """The shipped configuration, with local addresses and paths."""
    program = shutil.which("nginx", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    need(bool(program and shutil.which("openssl")), "nginx and openssl")
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"
    subprocess.run(["openssl", *certify.split()], cwd=folder, check=True, capture_output=True)
    site = (DOCKER / "nginx.conf").read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    site = re.sub("/etc/ssl/meanwhile|/var/log/nginx", str(folder), site).replace(
        "http://127.0.0.1:8000", upstream
    )
    spools = [f"{use}_temp_path {use};" for use in ("client_body", "fastcgi", "proxy", "scgi", "uwsgi")]
    main = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {' '.join(spools)}\n{site} }}"
    (folder / "nginx.conf").write_text(main)
    return Process("nginx", [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder)


def is_listening(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True


def test_behind_the_proxy_a_link_signs_in_with_secure_cookies_and_reaches_no_log(make_cluster, tmp_path):
    public = f"https://localhost:{(port := free_port())}"
    cluster = make_cluster(env={"MEANWHILE_URL": public}, start=False)
    with nginx(tmp_path, port, cluster.url):
        link = cluster.start().command("user", "link", "admin").stdout.strip()
        wait_until(lambda: is_listening(port))
        cookie = sign_in(link, ssl.create_default_context(cafile=tmp_path / "certificate.pem"))
        access_log = wait_until((tmp_path / "meanwhile.log").read_text)
    assert cookie.secure
    assert link.rpartition("=")[2] not in cluster.logs() + access_log
    posing = cluster.api.request("GET", "/api/me", headers={"X_Forwarded_Proto": "https"})
    assert posing.status == 301
    assert cluster.api.request("GET", "/healthz").status == 200
