"""Re-executes notebooks and writes them back in the form that is committed."""

import base64
import io
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from PIL import Image

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def refresh(path: Path) -> bool:
    """Run a notebook and keep what a reader without a kernel can see. Return whether it changed."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata = nbformat.from_dict(METADATA)  # run on the standard kernel
    NotebookClient(
        notebook,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)  # running added versions and widget state
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # A finished progress bar leaves empty data. Printed text has no data, and stays.
            cell.outputs = [_still(o) for o in cell.outputs if o.get("data", True)]
        cell.metadata = {k: cell.metadata[k] for k in ("tags", "slideshow") if cell.metadata.get(k)}
        cell.metadata.setdefault("slideshow", {"slide_type": _slide_type(cell)})
    text = nbformat.writes(notebook) + "\n"
    changed = text != path.read_text(encoding="utf-8")
    if changed:
        path.write_text(text, encoding="utf-8", newline="\n")
    return changed


def _slide_type(cell: Any) -> str:
    """Prose and pictures each get a slide; other code stays with the prose that introduces it."""
    has_picture = any("image/png" in output.get("data", {}) for output in cell.get("outputs", []))
    is_prose = cell.cell_type == "markdown" and not cell.metadata.get("tags")
    return "slide" if is_prose or has_picture else "-"


def _still(output: Any) -> Any:
    data = output.get("data", {})
    data.pop(WIDGET_VIEW, None)  # without its kernel it would reopen as an error
    if "image/png" in data:
        small = io.BytesIO()
        Image.open(io.BytesIO(base64.b64decode(data["image/png"]))).save(
            small, "png", optimize=True
        )
        data["image/png"] = base64.b64encode(small.getvalue()).decode()
    return output
