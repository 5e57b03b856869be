import pytest

from support import NO_PROGRAM


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def browser():
    from support import browser as web

    if not web.CHROMIUM:
        pytest.skip(f"{NO_PROGRAM} chromium")
    with web.chromium() as chromium:
        yield chromium
