"""A real Temporal dev server, a daemon, a Git remote and workers, all on loopback."""

import secrets
import select
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from tests.harness import AGENT, CLI, Tutti
from tests.waiting import until

INSTALLED = Path(__file__).parents[2] / ".tools/temporal/bin/temporal"


class Temporal:
    """It keeps nothing on disk, so a restart is the worst that can happen to it."""

    def __init__(self, folder):
        self.folder = folder
        self.port = _port_that_stays_free()
        self.address = f"127.0.0.1:{self.port}"

    def start(self):
        program = shutil.which("temporal") or INSTALLED
        assert Path(program).exists(), "Run tools/install-temporal."
        options = ["--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        options += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        env = {"HOME": str(self.folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        # Go then spends less on looking for garbage and for work.
        env |= {"GOGC": "400", "GOMAXPROCS": "1"}
        with (self.folder / "temporal.log").open("ab") as log:
            self.process = subprocess.Popen(
                [program, "server", "start-dev", *options],
                env=env,
                stdout=log,
                stderr=log,
            )
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


def _port_that_stays_free():
    """One below those that the system hands out, which another test could get during a restart."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Worker:
    def __init__(self, cluster, name, *options, agents=("one",), command=CLI):
        self.name, self.folder = name, cluster.tutti.folder / name
        self.state, self.output = self.folder / "state", self.folder / "output"
        self.own = self.state / "workers" / name
        self.state.mkdir(parents=True)
        own = {id: {"provider": "acp", "command": AGENT, "env": {"AGENT": name}} for id in agents}
        settings = {"jobNiceness": 0, "sandbox": {"write": [str(cluster.tutti.script)]}}
        (self.state / "config.yaml").write_text(yaml.safe_dump({"agents": own} | settings))
        self.env = cluster.tutti.env | {"TUTTI_STATE_DIR": str(self.state), "MACHINE": name}
        self.env["DB_PASS"] = f"only-on-{name}"
        where = ["--temporal", cluster.temporal.address, "--name", name]
        self.command = [*command, "worker", *where, *options]
        self.process = None
        cluster.workers.append(self)

    def start(self):
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                self.command, env=self.env, cwd=self.folder, stdout=output, stderr=output
            )
        return self

    def until_ready(self):
        until(lambda: "is ready" in self.output.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.output.read_text()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        """With its jobs, which outlive it."""
        if self.process:
            self.kill()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TUTTI_STATE_DIR") in (str(self.state), str(self.own)):
                    process.kill()


class Cluster:
    def __init__(self, folder, **settings):
        self.tutti, self.temporal, self.workers = Tutti(folder), Temporal(folder), []
        self.remote = folder / "remote.git"
        self.tutti.git("clone", "--quiet", "--bare", ".", str(self.remote))
        self.tutti.git("remote", "add", "origin", str(self.remote))
        self.configure(**settings)

    def configure(self, **settings):
        workers = {"temporal": {"address": self.temporal.address}, "localSlots": 0}
        self.tutti.configure(workers=workers | settings, limits={"runsPerWorkspace": 32})

    def __enter__(self):
        self.temporal.start()
        return self

    def __exit__(self, *error):
        for each in (*self.workers, self.tutti):
            each.close()
        self.temporal.kill()

    def listed(self):
        return {each["name"]: each for each in self.tutti.get("/v1/workers")["workers"]}

    def refs_on_remote(self):
        return self.tutti.git("for-each-ref", "--format=%(refname)", cwd=self.remote).split()


@contextmanager
def behind_tls(port, context):
    """The address of a TLS front for the dev server, which has none of its own."""

    class Front(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", port)) as inner,
            ):
                other = {outer: inner, inner: outer}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Front) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()
