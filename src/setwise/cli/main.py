"""The `setwise` program: its commands, its errors and its exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from setwise import __version__
from setwise.cli.check import check
from setwise.cli.classifier import evaluate, localize, predict, train
from setwise.cli.compare import compare
from setwise.cli.demo import demo
from setwise.cli.display import say, showing_messages
from setwise.cli.markers import markers
from setwise.cli.options import with_layout_flags
from setwise.cli.project import project
from setwise.cli.pseudobulk import pseudobulk
from setwise.cli.score import score
from setwise.cli.sets import sets
from setwise.cli.subtypes import subtypes
from setwise.cli.survival import survival

app = typer.Typer(
    add_completion=False,
    # Plain help takes a third of the time of rich's.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    check,
    score,
    compare,
    project,
    markers,
    pseudobulk,
    subtypes,
    train,
    localize,
    predict,
    evaluate,
    survival,
    sets,
    demo,
):
    app.command()(with_layout_flags(command))


@app.callback(invoke_without_command=True, no_args_is_help=False)
def _program(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Pathway scores per sample, from expression data and gene sets."""
    if version:
        print(f"setwise {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help(), file=sys.stderr)
        raise typer.Exit(2)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Give 0, 1 for bad data, 2 for bad usage, or 130 after Ctrl-C."""
    try:
        with showing_messages():
            return typer.main.get_command(app).main(argv, "setwise", standalone_mode=False) or 0
    except typer.TyperException as error:
        say(f"error: {error.format_message()}")
        return error.exit_code
    except (ValueError, TypeError, KeyError, OSError, MemoryError, ImportError) as error:
        if os.environ.get("SETWISE_DEBUG"):
            raise
        say(f"error: {_cause(error)}")
        return 1
    except KeyboardInterrupt:
        return 130


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"not enough memory. {error}"
    return str(error.args[0] if isinstance(error, KeyError) and error.args else error)


def run() -> NoReturn:
    # As an exception, a request to stop lets a half-written file be removed.
    for request in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(request) != signal.SIG_IGN:
            signal.signal(request, lambda number, _: sys.exit(128 + number))
    # Imports and tables make millions of small objects and no garbage worth searching for.
    gc.set_threshold(1_000_000)
    code = main()
    gc.freeze()
    sys.exit(code)
