"""The turnscan command."""

import sys

import typer

from app.commands import (
    calibrate,
    check,
    demo,
    doctor,
    evaluate,
    export,
    flash,
    importing,
    mask,
    pose,
    rebuild,
    reconstruct,
    scan,
    split,
    stats,
    table,
)
from app.console import tell
from geometry.errors import TurnscanError

cli = typer.Typer(rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)
cli.command()(demo.demo)
cli.command()(doctor.doctor)
cli.command()(flash.flash)
cli.add_typer(table.table, name="table")
cli.command()(calibrate.calibrate)
cli.command()(scan.scan)
cli.command("import")(importing.import_)
cli.command()(rebuild.rebuild)
cli.command()(reconstruct.reconstruct)
cli.command()(mask.mask)
cli.command()(pose.pose)
cli.command()(check.check)
cli.command()(split.split)
cli.command()(split.withhold)
cli.command()(stats.stats)
cli.command()(export.export)
cli.command()(evaluate.evaluate)


@cli.callback()
def turnscan() -> None:
    """From objects on a shelf to an RGB-D dataset.

    \b
    Example:
      turnscan demo --headless
    """


def main() -> None:
    try:
        cli(prog_name="turnscan")
    except TurnscanError as error:
        tell(str(error))
        sys.exit(1)
