"""tachphys view"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from tachphys.cli import options
from tachphys.cli.terminal import complain, say
from tachphys.errors import InputError


def view(
    source: Annotated[str, typer.Argument(metavar="SCENE|DIR", help="A scene to simulate, or a run folder to replay.")],
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Anyone who can reach it can use the view.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="By default the first free one from 8080.")
    ] = None,
    assignments: options.SetOption = None,
    backend: options.BackendOption = options.Backend.AUTO,
    threads: options.ThreadsOption = None,
    precision: options.PrecisionOption = options.Precision.SINGLE,
) -> None:
    """Watch and steer a simulation in a browser, or replay a run."""
    is_run = bool(source) and Path(source).is_dir()
    if is_run and assignments:
        raise InputError(
            f"--set cannot change a finished run. To simulate it anew, view {Path(source) / 'scene.toml'}."
        )
    scene = None if is_run else options.load_scene(source, assignments)
    if find_spec("viser") is None:
        raise InputError('The browser view needs the view extra: pip install ".[view]" in a clone of tachphys.')
    from tachphys.viewer.server import choose_port, serving

    port = choose_port(host, port)
    if scene is None:
        from tachphys.viewer.replay import Replay, open_runs

        runs = open_runs(Path(source))
        with serving(host, port, say) as server:
            Replay(server, runs, Path(source).resolve().name).run()
    else:
        from tachphys.viewer.live import LiveView
        from tachphys.viewer.steering import Steering

        say("Setting up and compiling kernels.")
        with Steering(scene, backend.value, precision.value, threads) as steering, serving(host, port, say) as server:
            LiveView(server, steering, complain).run()
