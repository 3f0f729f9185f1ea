"""Writes the course into a student's folder."""

from collections.abc import Iterator
from pathlib import Path

import nbformat

FIRST_CHAPTER = "00_start_here.ipynb"
SPOILERS = {"solution", "answer"}

_PACKAGE = Path(__file__).parent
# A wheel carries the course inside the package; a checkout keeps it beside the package.
MATERIAL = _PACKAGE / "material" if (_PACKAGE / "material").is_dir() else _PACKAGE.parent


def copy_course(folder: Path, solutions: bool = True) -> str:
    """Write each file that is not there yet, and say what was written and what was kept."""
    written, same, different = 0, 0, []
    for name, content in _files(solutions):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(content)
            written += 1
        except FileExistsError:
            if path.is_file() and path.read_bytes() == content:
                same += 1
            else:
                different.append(name)
    report = [f"Wrote {written} files to {folder}."]
    if same:
        report.append(f"Kept {same} that were already there, unchanged.")
    if different:
        report += ["Kept your own version of these (rename one to get a fresh copy):"]
        report += [f"  {name}" for name in different]
        if not solutions:
            report.append("They may hold solutions. For handouts, use an empty folder.")
    return "\n".join(report)


def _files(solutions: bool) -> Iterator[tuple[str, bytes]]:
    """The notebooks go at the top of the folder, so links to and from them lose a level."""
    for path in sorted(MATERIAL.glob("notebooks/*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        if not solutions:
            notebook.cells = [
                cell for cell in notebook.cells if not SPOILERS & set(cell.metadata.get("tags", []))
            ]
        for cell in notebook.cells:
            cell.source = cell.source.replace("](../", "](")
        yield path.name, f"{nbformat.writes(notebook)}\n".encode()
    for path in sorted(MATERIAL.glob("docs/*.md")):
        yield f"docs/{path.name}", path.read_bytes().replace(b"](../notebooks/", b"](../")
    for path in sorted(MATERIAL.glob("images/*.png")):
        yield f"images/{path.name}", path.read_bytes()
