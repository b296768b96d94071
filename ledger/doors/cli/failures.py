"""Errors, each in one line. A refusal exits with 1, and a command line that cannot be read with 2."""

from click import Abort, ClickException, UsageError
from click.exceptions import Exit, NoArgsIsHelpError

from ledger.domain.errors import Invalid, LedgerError, Unavailable
from ledger.doors.cli.session import PROGRAM, options
from ledger.doors.cli.terminal import Styled, print_json, safe, warn

EXPECTED = (LedgerError, OSError, ClickException, Exit, Abort)
_BAD_PATH = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)


def error_answer(error: LedgerError, **more: int) -> dict[str, object]:
    # A message may quote a lone surrogate, which JSON in UTF-8 cannot hold.
    return {"ok": False, "error": {name: text and safe(text) for name, text in error.as_json().items()} | more}


def error_line(error: LedgerError, place: str = "") -> tuple[object, ...]:
    return Styled("error: ", "bold red"), place and f"{place}: ", str(error), Styled(f" ({error.code})", "dim")


def report(error: BaseException) -> int:
    """Print one of the `EXPECTED` errors, and return the exit status."""
    if isinstance(error, BrokenPipeError):
        raise error
    if isinstance(error, Exit):
        return error.exit_code
    if isinstance(error, NoArgsIsHelpError):
        error.show()
        return error.exit_code
    if isinstance(error, UsageError):
        message, command = error.format_message(), error.ctx.command_path if error.ctx else PROGRAM
        ending = "" if message.endswith((".", "?", "?)")) else "."
        warn(Styled("error: ", "bold red"), message, ending, Styled(f" See `{command} --help`.", "dim"))
        return error.exit_code
    if isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        error = Invalid(message) if isinstance(error, _BAD_PATH) else Unavailable(message)
    elif isinstance(error, ClickException):
        error = Invalid(error.format_message())
    if isinstance(error, LedgerError):
        warn(*error_line(error))
        if options.json:
            print_json(error_answer(error))
    return 1
