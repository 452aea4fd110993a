import shutil

import pytest

import eventmill

_OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"


@pytest.fixture(scope="session")
def deals(tmp_path_factory):
    """The bundled deals, labelled into `run`, with their right labels in `gold`."""
    root = tmp_path_factory.mktemp("deals")
    eventmill.write_example(root, "deals")
    eventmill.label(root / "tables", root / "documents", root / "run")
    eventmill.import_corpus(root / "gold.jsonl", "jsonl", root / "gold")
    return root


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install chromium to test the pages")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE.split())


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page errs, raises a dialog or asks for anything else."""
    context, incidents, opened = browser.new_context(offline=True), [], []

    def open_file(path):
        page = context.new_page()
        opened.append(path.as_uri())
        for kind in ("pageerror", "console", "dialog"):
            page.on(kind, lambda incident: incidents.append(incident))
        page.on("request", lambda request: request.url in opened or incidents.append(request.url))
        page.goto(opened[-1])
        return page

    yield open_file
    context.close()
    assert not incidents
