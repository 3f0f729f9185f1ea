"""A student's first session, in real JupyterLab."""

import os

import pytest
from lab import CHROMIUM, PANEL, jupyterlab

CHAPTER = "08_sarsa_vs_q_learning.ipynb"
PICTURES = "[...document.querySelectorAll('.jp-OutputArea img')].filter(i => i.naturalWidth)"
ERRORS = "[data-mime-type='application/vnd.jupyter.stderr'], .jupyter-widgets-error-widget"

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("RLTEACH_REQUIRE_BROWSER"),
    reason="needs `chromium` on PATH (on Debian: apt-get install chromium)",
)


def assert_shows(notebook, count):
    notebook.page.wait_for_function(f"{PICTURES}.length == {count}")
    assert notebook.page.locator(ERRORS).count() == 0
    assert "Error displaying widget" not in notebook.page.content()


def test_open_run_slide_save_and_reopen(tmp_path):
    with jupyterlab(tmp_path) as lab:
        figures = (tmp_path / CHAPTER).read_text("utf-8").count('"image/png": "')
        assert figures >= 5
        notebook = lab.open(CHAPTER)
        assert_shows(notebook, figures)

        for _ in range(2):
            notebook.command("notebook:run-all-cells")
            assert_shows(notebook, figures)

        replay = notebook.page.locator(".jp-CodeCell", has_text="episode=43, step=4")
        handles = replay.locator(".noUi-handle").all()
        assert [float(handle.get_attribute("aria-valuenow")) for handle in handles] == [4, 43]

        race = notebook.page.locator(".jp-CodeCell", has_text="rl.compare(").first
        alpha = race.locator(".noUi-handle").first

        def picture():
            return race.locator("img").evaluate("i => fetch(i.src).then(r => r.text())")

        first = picture()
        notebook.press(alpha, "End")
        at_the_end = picture()
        assert at_the_end != first

        # A drag sends far more values than can be drawn. The picture must end on the last.
        race.evaluate("c => c.addEventListener('load', () => window.drawn++, true)")
        notebook.page.evaluate("window.drawn = 0")
        alpha.evaluate(
            "h => { for (const key of [...Array(19).fill('Left'), ...Array(19).fill('Right')])"
            " h.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})) }"
        )
        for _ in range(3):
            notebook.wait_until_idle()
        assert picture() == at_the_end and 1 <= notebook.page.evaluate("drawn") <= 4

        notebook.page.evaluate(f"{PANEL}.context.save()")
        notebook.close()
        assert "widget-view" in (tmp_path / CHAPTER).read_text("utf-8")
        assert_shows(lab.open(CHAPTER), figures)
