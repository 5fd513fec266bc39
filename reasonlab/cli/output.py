"""What `-o` means in every command."""

from collections.abc import Collection
from pathlib import Path

from reasonlab.errors import InputError
from reasonlab.storage.files import check_save_path


def check_output(output: Path | None, inputs: list[Path | None], suffixes: Collection[str] = ()) -> None:
    """Refuse, before any work, a file that cannot be written or that the command reads."""
    if output is None:
        return
    target = check_save_path(output, suffixes).resolve()
    for given in filter(None, inputs):
        source = given.expanduser().resolve()
        if target == source:
            raise InputError(f"-o would overwrite {given}, which this command reads. Choose another name.")
        if target.is_relative_to(source):
            raise InputError(f"-o would write into {given}, whose files are read as logs. Choose another folder.")
