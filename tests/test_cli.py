"""`rlteach copy` and `rlteach refresh`, and the wheel that carries the course."""

import re
import subprocess
import sys
import zipfile

import nbformat
import pytest
from notebook_runner import NOTEBOOKS, ROOT, cells, tags

from rlteach.cli import main


def test_a_copy_is_whole_and_its_links_work(tmp_path):
    main(["copy", str(tmp_path)])
    assert [p.name for p in sorted(tmp_path.glob("*.ipynb"))] == [p.name for p in NOTEBOOKS]
    pages = {p: p.read_text("utf-8") for p in tmp_path.glob("docs/*.md")}
    pages |= {p: " ".join(c.source for c in cells(p)) for p in tmp_path.glob("*.ipynb")}
    for path, text in pages.items():
        for link in re.findall(r"\]\((?!http)([\w./]+\.\w{2,5})[#)]", text):
            assert (path.parent / link).is_file(), f"{path.name} links to {link}"


def test_a_students_work_is_kept_and_named(tmp_path, capsys):
    main(["copy", str(tmp_path)])
    mine, lost = (tmp_path / path.name for path in NOTEBOOKS[:2])
    mine.write_text("my work")
    lost.unlink()
    main(["copy", str(tmp_path), "--no-solutions"])
    report = capsys.readouterr().out
    assert mine.read_text() == "my work" and lost.exists()
    assert mine.name in report and "may hold solutions" in report


def test_handouts_keep_everything_but_solutions_and_answers(tmp_path):
    main(["copy", str(tmp_path), "--no-solutions"])
    for path in NOTEBOOKS:
        handout = tmp_path / path.name
        assert not re.search("<summary>(Solution|Answer|What you)", handout.read_text("utf-8"))
        kept = [c.id for c in cells(path) if not {"solution", "answer"} & set(tags(c))]
        assert [c.id for c in cells(handout)] == kept


def test_a_folder_that_cannot_be_made_is_a_short_error(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit):
        main(["copy", str(tmp_path / "file")])
    assert "file" in capsys.readouterr().err


def test_lab_opens_the_folder_that_it_wrote_under_a_quoted_tilde(tmp_path, monkeypatch):
    launches = []
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", launches.append)
    for home in "HOME", "USERPROFILE":
        monkeypatch.setenv(home, str(tmp_path))
    main(["lab", "~/course"])
    assert launches[0][0] == str(tmp_path / "course")
    assert (tmp_path / "course" / NOTEBOOKS[0].name).is_file()


def test_refresh_keeps_pictures_drops_widgets_and_then_changes_nothing(tmp_path, capsys):
    code = "import rlteach as rl\n@rl.live(x=(0, 4))\ndef line(ax, x):\n    ax.plot([0, x])"
    path = tmp_path / "small.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), path)
    main(["refresh", str(path), str(path)])
    assert re.findall("updated|unchanged", capsys.readouterr().out)[-2:] == ["updated", "unchanged"]
    (output,) = cells(path)[0].outputs
    assert set(output.data) == {"image/png", "text/plain"}


def test_a_wheel_holds_the_whole_course(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    copy = "import rlteach.cli as c; c.main(['copy', 'course']); print(c.copying.MATERIAL)"
    result = subprocess.run([sys.executable, "-c", copy], cwd=tmp_path, capture_output=True)
    assert result.stdout.strip().endswith(b"material")
    assert len(list(tmp_path.glob("course/*.ipynb"))) == len(NOTEBOOKS)
    assert (tmp_path / "course/images/gpi.png").is_file()
