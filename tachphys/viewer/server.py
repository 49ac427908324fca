"""Starting and stopping the web server."""

import contextlib
import errno
import io
import os
import socket
from collections.abc import Callable, Iterator
from importlib.resources import files

import viser
from viser._messages import RunJavascriptMessage

from tachphys.errors import InputError

_USUAL_PORTS = range(8080, 8180)


def choose_port(host: str, port: int | None) -> int:
    """`port` if it is free, or with None the first free usual one. viser itself would move on without a word."""
    if not host.strip():
        raise InputError("--host is empty. Give an address of this machine, or leave it out for 127.0.0.1.")
    for candidate in _USUAL_PORTS if port is None else [port]:
        try:
            family, kind, _, _, address = socket.getaddrinfo(host, candidate, type=socket.SOCK_STREAM)[0]
            with socket.socket(family, kind) as trial:
                if os.name == "posix":  # As the server will, so that a port just given up counts as free.
                    trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                trial.bind(address)
            return candidate
        except PermissionError:
            raise InputError(f"--port {candidate}: no permission to listen there. Choose one above 1023.") from None
        except (OSError, UnicodeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InputError(f"--host {host}: is not an address of this machine. Try 127.0.0.1.") from None
    busy = f"Port {port} is" if port is not None else f"Ports {_USUAL_PORTS[0]} to {_USUAL_PORTS[-1]} are"
    raise InputError(f"{busy} already in use on {host}. Choose another with --port, or stop what is using it.")


@contextlib.contextmanager
def serving(host: str, port: int, say: Callable[[str], None]) -> Iterator[viser.ViserServer]:
    """A running server, whose address has been said."""
    with contextlib.redirect_stdout(io.StringIO()):  # viser has a banner of its own.
        server = viser.ViserServer(host, port, label="tachphys", verbose=False)
    try:
        # The share button would publish the view through a third party's relay.
        server.gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        # viser has no public way to run a script in its page. This is how it loads Plotly.
        script = (files("tachphys.viewer") / "panel.js").read_text(encoding="utf-8")
        server._websock_server.queue_message(RunJavascriptMessage(script))
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        say(f"Open http://{shown}:{server.get_port()} in a browser. Ctrl-C stops the server.")
        yield server
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            server.stop()
