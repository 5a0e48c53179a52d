import pytest

from tests.report.pages import DEVICES, Report, surveyed


@pytest.fixture(params=DEVICES)
def visit(request, browser):
    """Opens a page in a new tab of one browser profile, on a laptop and then on a tablet.

    Any script error, dialog or request beyond the file fails the test.
    """
    context, events = browser.new_context(offline=True, **DEVICES[request.param]), []
    context.on("weberror", lambda error: events.append(error.error))
    context.on("request", lambda sent: sent.url.startswith("http") and events.append(sent))
    context.on(
        "dialog",
        lambda dialog: (dialog.type != "beforeunload" and events.append(dialog), dialog.accept()),
    )

    def open_tab(path, state=""):
        page = context.new_page()
        page.goto(f"{path.as_uri()}#{state}" if state else path.as_uri())
        return Report(page)

    open_tab.context = context
    yield open_tab
    context.close()
    assert events == []


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """The folder of a small run's `frames` and its `report.html`."""
    return surveyed(tmp_path_factory.mktemp("survey"))
