"""Each page in both themes and on a phone, and the page for labelling in Firefox too."""

import shutil
from contextlib import ExitStack

import numpy as np
import pytest
from api import toys
from browsers import PATIENCE_SECONDS, accessibility_faults, overflows, press, visit, wait_until

import faultfirst

TRUTH, EMBEDDINGS, P, Q = toys.outputs(30)
IMAGES = toys.tinted(30)[0]
CLASSES = ["cat", "dog", "fox", "owl"]
RUN = {"compressed": Q, "original": P, "inputs": IMAGES, "classes": CLASSES}
GATE = RUN | {"compressed": {"good": Q, "bad": Q[::-1]}, "max_drop": 0.02}
LOOKS = [("light", 1280), ("dark", 360)]


def ranking(folder, tab, serve):
    faultfirst.rank(**RUN, method="pcs", out=folder)
    press(visit(tab, folder / "report.html"), "=", "0", "1", "u")


def served_ranking(folder, tab, serve):
    faultfirst.rank(**RUN | {"inputs": ["a text"] * 30}, method="pcs", out=folder)
    press(visit(tab, serve(folder).address), "=", "0", "1", "u")
    tab.wait_for_selector("#panel:has-text('taken in 3 labels')")


def served_gate(folder, tab, serve):
    faultfirst.compare(**GATE, out=folder)
    visit(tab, serve(folder).address)


def comparison(folder, tab, serve):
    faultfirst.compare(**GATE, labels=TRUTH, out=folder)
    tab.goto((folder / "report.html").as_uri())


def coverage(folder, tab, serve):
    angles = np.linspace(0, 6.2, 30)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    sure = np.tile([0.9, 0.1], (30, 1))
    faultfirst.find_holes(sure, points=ring, original=sure, inputs=IMAGES).save(folder)
    tab.goto((folder / "report.html").as_uri())


def explanation(folder, tab, serve):
    p, images = toys.outputs(400)[2], toys.tinted(400)[0]
    q = np.where(p[:, :1] > 0.5, np.roll(p, 1, axis=1), p)
    faultfirst.explain(original=p, compressed=q, inputs=images, embeddings=p, out=folder)
    tab.goto((folder / "report.html").as_uri())


PAGES = [ranking, served_ranking, served_gate, comparison, coverage, explanation]


@pytest.mark.parametrize("open_page", PAGES)
def test_a_page_is_accessible(open_page, tab, serve, tmp_path):
    open_page(tmp_path, tab, serve)
    tab.evaluate("document.querySelectorAll('details').forEach(x => x.open = true)")
    for theme, width in LOOKS:
        tab.emulate_media(color_scheme=theme)
        tab.set_viewport_size({"width": width, "height": 720})
        assert not accessibility_faults(tab)
        assert not overflows(tab)


def test_every_control_is_reached_and_worked_by_keyboard(tab, serve, tmp_path):
    ranking(tmp_path, tab, serve)
    tab.focus("#blind")
    controls = tab.locator(":is(button, input, [tabindex='0']):visible:not(:disabled)")
    for control in controls.all():
        assert control.evaluate("x => x === document.activeElement")
        press(tab, "Tab")

    tab.focus("#choices button:has-text('owl')")
    press(tab, "Enter", "Space")
    assert tab.locator("#inputs output").all_inner_texts()[4:7] == ["owl", "owl", ""]
    press(tab, "+", "Shift+ArrowRight")
    assert tab.locator("#exhibit").evaluate("x => x.scrollLeft > x.clientWidth / 2")


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    webdriver = pytest.importorskip("selenium.webdriver")
    from selenium.webdriver.remote.client_config import ClientConfig

    browser, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not (browser and driver):
        pytest.skip("needs Firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    options.set_preference("services.settings.server", "data:,#remote-settings-dummy/v1")
    monkeypatch.setenv("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")  # Else that setting is ignored.
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path / "downloads"))
    # Fewer processes to start.
    options.set_preference("fission.autostart", False)
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    options.set_preference("browser.newtab.preload", False)
    with ExitStack() as stack:
        service = webdriver.FirefoxService(driver, log_output=str(tmp_path / "geckodriver.log"))
        service.start()
        stack.callback(service.stop)
        patient = ClientConfig(service.service_url, timeout=5 * PATIENCE_SECONDS)
        opened = webdriver.Remote(service.service_url, options=options, client_config=patient)
        stack.enter_context(opened).implicitly_wait(PATIENCE_SECONDS)
        yield opened


def test_labelling_in_firefox(firefox, serve, tmp_path):
    from selenium.webdriver import ActionChains, Keys

    def open_page(address):
        firefox.get(address)
        firefox.find_element("css selector", "#inputs .current")

    def label_four():
        ActionChains(firefox).send_keys("1u/fox", Keys.ENTER).perform()
        ActionChains(firefox).double_click(
            firefox.find_element("css selector", "#choices button")
        ).perform()

    def labels_in(file):
        return file.exists() and toys.column(file, "label")

    expected = ["dog", "unsure", "fox", "cat"]
    faultfirst.rank(**RUN, method="pcs", out=tmp_path)
    open_page(offline := (tmp_path / "report.html").as_uri())
    label_four()
    open_page(offline)
    firefox.find_element("id", "save").click()
    assert wait_until(lambda: labels_in(tmp_path / "downloads/labels.csv")) == expected

    open_page(serve(tmp_path).address)
    label_four()
    wait_until(lambda: firefox.find_element("id", "saved").text == "All saved")
    assert labels_in(tmp_path / "labels.csv") == expected
    assert (
        wait_until(
            lambda: firefox.find_element("css selector", "#exhibit img").get_property(
                "naturalWidth"
            )
        )
        == 8
    )
