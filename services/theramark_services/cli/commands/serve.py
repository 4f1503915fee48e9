"""`theramark serve`."""

import signal
import threading
from typing import Annotated

import typer

from theramark_services.cli import options
from theramark_services.runtime.addresses import DEFAULT_HOST, SERVICE_PORTS

app = typer.Typer()


@app.command()
def serve(
    services: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(SERVICE_PORTS)}.  [default: all]")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = DEFAULT_HOST,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="0 takes a free one.  [default: 50051, or a lone service's own]"),
    ] = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
) -> None:
    """Serve the gRPC services, together or one to a process."""
    from theramark_services.runtime.ray_executor import make_executor
    from theramark_services.runtime.server import serving

    stop = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop.set())
    with serving(services or (), host, port, executor=make_executor(ray, workers)) as address:
        typer.echo(f"Serving {', '.join(services or SERVICE_PORTS)} on {address}")
        stop.wait()
