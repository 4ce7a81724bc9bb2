"""The `rtid` command. Each command imports its machinery when it runs, so that starting stays quick."""

import os
import sys
from typing import Annotated

import typer

from rtid.errors import InputError
from rtid_host.cli import (
    bench,
    convert,
    demo,
    excite,
    export,
    identify,
    inspect,
    options,
    replay,
    simulate,
    study,
    train,
    tune,
    validate,
)
from rtid_host.run.failures import each_of, is_expected
from rtid_host.run.stopping import Interrupted, interrupt_on_signals
from rtid_host.view.standard_streams import guard_streams, lost_output
from rtid_host.view.text import say, say_failure

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    inspect.inspect,
    identify.identify,
    replay.replay,
    train.train,
    validate.validate,
    tune.tune,
    convert.convert,
    export.export,
    simulate.simulate,
    excite.excite,
    study.study,
    bench.bench,
):
    app.command()(options.with_tables(command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rtid {version('rtid')}")
        raise typer.Exit


@app.callback()
def _rtid(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Identify a rig while it runs, sample by sample. Start with: rtid demo"""


def main() -> None:
    guard_streams()
    status = _run()
    if error := lost_output():
        say_failure(error)
    sys.exit(status or int(bool(error)))


def _run() -> int | str | None:
    """Returns the exit status."""
    try:
        with interrupt_on_signals():
            app(prog_name="rtid")
    except SystemExit as ended:
        return ended.code
    except Interrupted as stopped:
        say(f"error: {str(stopped) or 'Stopped before there was a result.'}")
        return 1
    except Exception as error:
        if os.environ.get("RTID_TRACEBACK") and not is_expected(error):
            raise
        say_failure(error)
        return 2 if isinstance(each_of(error)[0], InputError) else 1
    return 0
