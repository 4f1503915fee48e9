"""Run a function where there is no network but loopback, and record each connection that its processes attempt.

It gets its own process IDs, so all that it starts ends with it, and its own /run, host names and name server.
"""

import os
import pickle
import re
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import pytest
from tests.cluster.manifests import PATH, run, tool
from tests.support import ROOT

_NAMESPACES = ["--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
_NAME_SERVER = ("127.0.0.53", 53)


@dataclass(frozen=True)
class Outcome:
    """`unroutable` is the kernel's count of attempts to leave loopback, by any system call.

    `names` were looked up, and not found in the hosts file.
    """

    value: Any
    unroutable: int
    names: set[str]
    connections: set[tuple[str, int]]

    def assert_stayed_inside(self, names=()):
        assert self.connections
        assert {each for each in self.connections if not re.fullmatch(r"127\..*|::1", each[0])} == set()
        assert self.names <= {*names, "localhost"}
        assert self.unroutable == 0


def isolated(function, folder, *arguments, timeout=600):
    """`function(folder, *arguments)`. It must be importable, and should keep its processes' logs in `folder`."""
    # With --pdeathsig, the namespace also ends if the test is killed.
    unshare = [tool("setpriv"), "--pdeathsig=KILL", tool("unshare"), *_NAMESPACES]
    unshare += ["--map-root-user"] if os.geteuid() else []
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("This machine does not let the tests make namespaces.")
    (folder / "call").write_bytes(pickle.dumps((function, arguments)))
    trace = [tool("strace"), "-f", "-qq", "--seccomp-bpf", "-e", "trace=connect", "-e", "signal=none"]
    inside = [*trace, "-o", folder / "connections", sys.executable, "-m", __name__, folder]
    # The first process of a namespace must collect its orphans, and strace alone would wait for them.
    first = ["sh", "-c", 'mkfifo "$0/ended"; "$@" & read -r _ <"$0/ended"', folder]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "AWS_"))}
    environment |= {"PATH": PATH, "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))}
    with (folder / "main.log").open("w") as log:
        command = [*unshare, *first, *inside]
        subprocess.run(command, env=environment, stdout=log, stderr=log, timeout=timeout)
    if not (folder / "returned").exists():
        pytest.fail("\n".join(f"== {log.name}\n{log.read_text()[-1500:]}" for log in sorted(folder.glob("*.log"))))
    attempts = re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"(?:::ffff:)?([^"]+)"', (folder / "connections").read_text())
    return Outcome(*pickle.loads((folder / "returned").read_bytes()), {(host, int(port)) for port, host in attempts})


def start(folder, name, command, variables=None):
    """A process in the background, logging to NAME.log."""
    with (folder / f"{name}.log").open("a") as log:
        return psutil.Popen(command, env=os.environ | (variables or {}), stdout=log, stderr=log, cwd=folder)


def listening(host, port):
    socket.create_connection((host, port), 5).close()
    return True


def _set_up(folder):
    run("ip", "link", "set", "lo", "up")
    socket.sethostname("localhost")
    for name, text in {"hosts": "127.0.0.1 localhost\n", "resolv.conf": f"nameserver {_NAME_SERVER[0]}\n"}.items():
        (folder / name).write_text(text)
        run("mount", "--bind", folder / name, f"/etc/{name}")
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    # Processes get homes of their own, and matplotlib takes seconds to fill an empty cache.
    os.environ.update(RAY_TMPDIR="/run", XDG_CACHE_HOME=os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")))


def _record_lookups():
    """A name server that knows no address. Returns the set to which it adds each name that it is asked."""
    names, server = set(), socket.socket(type=socket.SOCK_DGRAM)
    server.bind(_NAME_SERVER)

    def answer():
        while True:
            query, caller = server.recvfrom(512)
            # After a header of 12 bytes come the name's labels, each led by its length, then a zero, type and class.
            end = query.index(0, 12)
            names.add(".".join(re.findall(r"[^\x00-\x1f]+", query[12:end].decode())))
            server.sendto(query[:2] + b"\x81\x80\0\1\0\0\0\0\0\0" + query[12 : end + 5], caller)

    threading.Thread(target=answer, daemon=True).start()
    return names


def _unroutable():
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    try:
        _set_up(folder)
        names = _record_lookups()
        function, arguments = pickle.loads((folder / "call").read_bytes())
        (folder / "returned").write_bytes(pickle.dumps((function(folder, *arguments), _unroutable(), names)))
    except BaseException:
        sys.excepthook(*sys.exc_info())
    (folder / "ended").write_text("\n")
