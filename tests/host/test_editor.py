"""The templates in ComfyUI's own editor, in headless Chromium. Screenshots are left in the host's folder."""

import json

import numpy as np
import pytest
from PIL import Image

from dex_core.files.write import write_picture
from tests.host.graphs import SAVED_WORKFLOWS, TEMPLATES, as_negative, id_of, saved_path, shipped, small_frame

browsing = pytest.importorskip("tools.browser", reason="the editor's tests need playwright")


@pytest.fixture(scope="module")
def page(host):
    if not browsing.find_chromium():
        pytest.skip("the editor's tests need Chromium on PATH")
    with browsing.chromium() as browser:
        yield browsing.open_editor(browser, host.url)


def open_template(page, host, name):
    """Through the template browser, as a user would."""
    page.evaluate("app.extensionManager.command.execute('Comfy.BrowseTemplates')")
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("dex", exact=True).first.click()
    card = dialog.get_by_alt_text(name, exact=True).first
    card.scroll_into_view_if_needed()
    page.wait_for_function("image => image.naturalWidth > 0", arg=card.element_handle())
    card.click(force=True)
    page.wait_for_function("name => app.extensionManager.workflow.activeWorkflow.filename.startsWith(name)", arg=name)
    page.wait_for_timeout(500)
    page.screenshot(path=host.base / f"{name}.png")


def api_form(page):
    return page.evaluate("async () => (await app.graphToPrompt()).output")


def press_run(page, host):
    """The job's entry in the history."""
    with page.expect_response(
        lambda response: response.url.endswith("/prompt") and response.request.method == "POST"
    ) as reply:
        page.get_by_role("button", name="Run", exact=True).first.click()
    job = reply.value.json()["prompt_id"]
    host.outputs(job)
    return host.wait(job)


def wait_for_node(page, key, condition):
    page.wait_for_function(f"key => {{ const node = app.graph.getNodeById(key); return {condition} }}", arg=key)


def click_node(page, key, widget=None, button="left"):
    """On one of its widgets, or else on its picture."""
    spot = """([key, name]) => {
        const node = app.graph.getNodeById(key), widget = node.widgets.find(each => each.name === name);
        const down = widget ? widget.last_y + 10 : node.size[1] - 100;
        return app.canvasPosToClientPos([node.pos[0] + node.size[0] / 2, node.pos[1] + down]);
    }"""
    page.mouse.click(*page.evaluate(spot, [key, widget]), button=button)


def upload(page, key, file):
    with page.expect_file_chooser() as chooser:
        click_node(page, key, "upload")
    assert not chooser.value.element.get_attribute("accept")
    chooser.value.set_files(file)
    wait_for_node(page, key, f"node.widgets[0].value === {json.dumps(file.name)}")


def paint_stroke(page, key, across):
    """A short upright stroke, this far across the picture."""
    click_node(page, key, button="right")
    page.get_by_role("menuitem", name="Open in MaskEditor").click()
    canvas = page.locator("#maskEditorCanvasContainer canvas").first
    page.wait_for_function("canvas => canvas.width === 251", arg=canvas.element_handle())
    page.wait_for_timeout(1500)
    box = canvas.bounding_box()
    x = box["x"] + across * box["width"]
    page.mouse.move(x, box["y"] + 0.4 * box["height"], steps=3)
    page.mouse.down()
    page.mouse.move(x, box["y"] + 0.6 * box["height"], steps=8)
    page.mouse.up()
    page.wait_for_timeout(500)
    page.get_by_role("button", name="Save").last.click()
    canvas.wait_for(state="hidden")


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_opens_whole_and_yields_its_api_form(page, host, name):
    needs_checkpoint = "CheckpointLoaderSimple" in json.dumps(shipped(name))
    open_template(page, host, name)
    assert api_form(page) == shipped(name)
    assert page.evaluate("app.graph.nodes.filter(node => !LiteGraph.registered_node_types[node.type]).length") == 0
    if needs_checkpoint:
        page.keyboard.press("Escape")  # The editor offers to download it.
    else:
        assert page.evaluate("app.graph.nodes.filter(node => node.has_errors).length") == 0


@pytest.mark.parametrize("name", sorted(file.stem for file in SAVED_WORKFLOWS.glob("*.json")))
def test_a_workflow_saved_with_the_first_release_keeps_its_settings(page, name):
    saved, api = (json.loads((SAVED_WORKFLOWS / folder / f"{name}.json").read_bytes()) for folder in ("", "api"))
    page.evaluate("graph => app.loadGraphData(graph)", saved)
    opened = api_form(page)
    page.keyboard.press("Escape")
    added = {"split_anyway": False, "readings": 1}
    assert opened.keys() == api.keys()
    for key, node in opened.items():
        assert added | node["inputs"] == added | api[key]["inputs"]


def test_one_press_of_run_shows_two_pictures_and_what_was_found(page, host):
    open_template(page, host, "separate")
    press_run(page, host)
    wait_for_node(page, id_of(shipped("separate"), "DexSaveLayers"), "node.imgs?.length === 2")
    page.wait_for_timeout(1000)
    page.screenshot(path=host.base / "separate_run.png")
    reports = " ".join(page.locator(".dex-report").all_text_contents())
    assert all(words in reports for words in ("read as a colour positive", "toe", " strong", "Saved as"))
    assert api_form(page) == shipped("separate"), "what the nodes show must not become an input"


def test_hints_are_painted_on_the_positive_of_a_negative_tiff(page, host, tmp_path):
    graph = shipped("paint_hints")
    load, paint, split = (id_of(graph, kind) for kind in ("LoadDensity", "DexPaintMask", "DexSplit"))
    write_picture(tmp_path / "negative.tiff", as_negative(small_frame()))
    write_picture(tmp_path / "another.png", small_frame()[::-1])
    open_template(page, host, "paint_hints")
    upload(page, load, tmp_path / "negative.tiff")
    press_run(page, host)

    for strokes in ([0.25], [0.25, 0.75]):  # The second time, the editor must take up the first stroke again.
        wait_for_node(page, paint, "node.imgs?.length")
        page.wait_for_timeout(1000)
        paint_stroke(page, paint, strokes[-1])
        entry = press_run(page, host)
        cached = dict(entry["status"]["messages"])["execution_cached"]["nodes"]
        assert load in cached and split not in cached
        shown = np.asarray(Image.open(saved_path(host, entry["outputs"][paint]["images"][0])))
        assert np.corrcoef(shown[..., 1].ravel(), small_frame()[..., 1].ravel())[0, 1] > 0.9
        assert [across for across in (0.25, 0.5, 0.75) if shown[90, int(across * 251), 3] < 128] == strokes
    page.screenshot(path=host.base / "paint_hints_run.png")

    upload(page, load, tmp_path / "another.png")
    assert "another frame" in press_run(page, host)["outputs"][paint]["text"][0]
    wait_for_node(page, paint, "node.widgets[0].value === ''")
