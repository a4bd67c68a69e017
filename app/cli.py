"""The turnscan command."""

import sys

import typer

from app.commands import calibrate, demo, doctor, flash, importing, mask, pose, rebuild, reconstruct, scan, table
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
