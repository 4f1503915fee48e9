"""`theramark models`."""

import json

import typer

from theramark_services.cli import options

app = typer.Typer()
models = typer.Typer()
app.add_typer(models, name="models")


@models.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    """List and describe the frozen models in the registry."""
    if context.invoked_subcommand is None:
        list_models()


@models.command("list")
def list_models() -> None:
    """List every version of every model."""
    from theramark_services.prediction.registry import ModelRegistry
    from theramark_services.runtime.state import State

    records = ModelRegistry(State()).list()
    for record in records:
        card = record.card
        source = f"{card['patients']} {'simulated ' if card['simulated'] else ''}patients of {card['cohort']}"
        typer.echo(f"{record.reference}\t{record.created_at:%Y-%m-%d %H:%M}\t{card['method']}, on {source}")
    if not records:
        typer.echo("There are no models yet. Run an analysis with --name to freeze one.")


@models.command()
def show(model: options.Model) -> None:
    """Verify a model's files, and print its card and intended use."""
    from theramark_services.prediction.registry import ModelRegistry
    from theramark_services.runtime.state import State

    registry = ModelRegistry(State())
    record = registry.find(model)
    use = registry.load(record.reference).intended_use
    intended = use.model_dump(mode="json") | {"assays": {assay.name: list(assay.targets) for assay in use.assays}}
    shown = {"model": record.reference, "digest": record.digest, **record.card, "intended_use": intended}
    typer.echo(json.dumps(shown, indent=2, ensure_ascii=False))
