"""The `rlteach` command."""

import argparse
import os
from pathlib import Path

from rlteach import copying


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options, for_jupyter = parser.parse_known_args(arguments)
    if for_jupyter and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(for_jupyter)}")
    try:
        if options.command == "refresh":
            _refresh(options.notebooks)
        else:
            print(copying.copy_course(options.folder, solutions=not options.no_solutions))
    except OSError as error:
        parser.exit(1, f"rlteach: {error}\n")
    if options.command == "lab":
        from jupyterlab.labapp import LabApp

        first_chapter = f"--LabApp.default_url=/lab/tree/{copying.FIRST_CHAPTER}"
        LabApp.launch_instance([str(options.folder), first_chapter, *for_jupyter])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rlteach", description="The rlteach course.")
    commands = parser.add_subparsers(dest="command", required=True)
    copy = commands.add_parser("copy", help="write the course to a folder; never overwrites")
    copy.add_argument("folder", type=_path)
    lab = commands.add_parser(
        "lab",
        help="do that, and open JupyterLab there",
        epilog="Other options, such as --port=8890, go to JupyterLab.",
    )
    lab.add_argument("folder", type=_path, nargs="?", default=Path("rlteach-course"))
    for command in copy, lab:
        command.add_argument(
            "--no-solutions", action="store_true", help="leave out solutions and folded answers"
        )
    refresh = commands.add_parser("refresh", help="re-execute notebooks and write them back")
    refresh.add_argument("notebooks", nargs="+", type=_path)
    return parser


def _path(text: str) -> Path:
    """A quoted ~ gets past the shell, and JupyterLab would not expand it."""
    return Path(os.path.expanduser(text))


def _refresh(notebooks: list[Path]) -> None:
    from rlteach import authoring

    for path in notebooks:
        print(f"{path}: {'updated' if authoring.refresh(path) else 'unchanged'}")
