"""`theramark jobs`."""

from pathlib import Path
from typing import Annotated

import typer

from theramark_services.cli.running import connect, progress_bar
from theramark_services.runtime.addresses import DEFAULT_HOST, DEFAULT_PORT

app = typer.Typer()
jobs = typer.Typer()
app.add_typer(jobs, name="jobs")
_Job = Annotated[str, typer.Argument(metavar="JOB", help="Its name, as `theramark jobs` shows it.")]
_Server = Annotated[str, typer.Option(metavar="ADDRESS", help="Any Theramark service.")]
_ServerOrHere = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Ask this service, in place of the local database.")
]
_LOCAL = f"{DEFAULT_HOST}:{DEFAULT_PORT}"


@jobs.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, server: _ServerOrHere = None) -> None:
    """List, watch and cancel servers' jobs, and download their results."""
    if context.invoked_subcommand is None:
        list_jobs("", server)
    elif server:
        raise typer.BadParameter(f"put it after `{context.invoked_subcommand}`.", param_hint="--server")


@jobs.command("list")
def list_jobs(
    state: Annotated[str, typer.Option(help="queued, running, succeeded, failed or cancelled.")] = "",
    server: _ServerOrHere = None,
) -> None:
    """List jobs, oldest first."""
    from theramark_services.client.jobs import progress_of
    from theramark_services.runtime.jobs import Jobs
    from theramark_services.runtime.state import State

    if server:
        with connect(server) as client:
            operations = client.jobs().list(state)
    else:
        operations = Jobs(State()).page(state=state)
    for operation in operations:
        job = progress_of(operation)
        detail = (
            operation.error.message if operation.done else job.stage + f": {job.done} of {job.total}" * bool(job.total)
        )
        typer.echo(f"{operation.name}\t{job.create_time}\t{job.analysis}\t{job.caller}\t{job.state}\t{detail}".rstrip())
    if not operations:
        typer.echo("There are no jobs. An analysis with --server makes one.")


@jobs.command()
def watch(
    job: _Job,
    out: Annotated[Path | None, typer.Option(help="Then download its results into this folder.")] = None,
    server: _Server = _LOCAL,
) -> None:
    """Follow a job until it ends."""
    from theramark.report.files import check_writable

    if out:
        check_writable(out, folder=True)
    with connect(server) as client:
        with progress_bar() as progress:
            client.jobs().wait(job, progress)
        if out:
            client.jobs().save(job, out)
    typer.echo("The job succeeded." + (f" Results: {out}" if out else ""))


@jobs.command()
def cancel(job: _Job, server: _ServerOrHere = None) -> None:
    """Stop a job. One that has already ended stays as it is."""
    from theramark_services.client.jobs import RemoteJobs, progress_of
    from theramark_services.runtime.jobs import Jobs
    from theramark_services.runtime.state import State

    def stop(queue: Jobs | RemoteJobs) -> None:
        queue.cancel(job)
        typer.echo(f"The job's state is {progress_of(queue.get(job)).state}.")

    if server:
        with connect(server) as client:
            stop(client.jobs())
    else:
        stop(Jobs(State()))
