"""`theramark score`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from theramark_services.cli import options

app = typer.Typer()


@app.command()
def score(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model's name, name:version, or its folder.")],
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="A cohort file, or variant files with --assay.")
    ],
    out: Annotated[Path, typer.Option(help="The file to write: .csv, .tsv or .parquet.")],
    assay: Annotated[
        str | None, typer.Option(help="For variant files: exome, training, a panel's name or its gene list.")
    ] = None,
    calls: Annotated[
        list[str] | None, typer.Option(help="What the assay calls: mutation, copy_number, rearrangement.")
    ] = None,
    override: options.Override = False,
) -> None:
    """Score samples with a frozen model. One that cannot be scored keeps its row, with the reason."""
    from theramark.cohort.inputs import load_inputs
    from theramark.models.format import MANIFEST, load_model
    from theramark.models.frozen import SCORED
    from theramark.models.scoring import score_blocks
    from theramark.report.files import check_writable, write_table

    check_writable(out, folder=False)
    if Path(model, MANIFEST).is_file():
        frozen = load_model(model)
    else:
        from theramark_services.prediction.registry import ModelRegistry
        from theramark_services.runtime.state import State

        frozen = ModelRegistry(State()).load(model)
    cohort = load_inputs(inputs, assay, calls)
    statuses: Counter[str] = Counter()

    def counted() -> Iterator[Any]:
        for block in score_blocks(frozen, cohort, override):
            statuses.update(block["status"].to_pylist())
            yield block

    write_table(out, counted())
    simulated = " The model was trained on simulated data." if frozen.card.simulated else ""
    typer.echo(f"Scored {statuses.pop(SCORED, 0)} of {len(cohort)} samples into {out}.{simulated}")
    for status, count in statuses.most_common(5):
        typer.echo(f"  {count} {status}")
    for note in cohort.info.notes:
        typer.echo(f"Note: {note}", err=True)
