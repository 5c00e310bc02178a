"""Firefox and WebKitGTK through WebDriver, on an X server of their own. `scripts/test-browsers` installs them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver


def installed(program):
    path = shutil.which(program)
    assert path, f"these tests need {program} on PATH: run scripts/test-browsers"
    return path


@pytest.fixture
def display():
    # Xvfb picks a free display, and prints its number once it is ready.
    arguments = [installed("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


def firefox(environment):
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox-esr")
    # Every name is this machine, so that the browser's own requests stay here.
    options.set_preference("network.dns.forceResolve", "127.0.0.1")
    options.set_preference("network.proxy.type", 0)
    return webdriver.Firefox(options, webdriver.FirefoxService(installed("geckodriver"), env=environment))


def webkit(environment):
    options = webdriver.WebKitGTKOptions()
    options.binary_location = str(next(Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser")))
    # WebKit names a GPU even where there is none. The page would then draw on a canvas, which a test cannot read.
    for argument in ("--automation", "--enable-webgl=false"):
        options.add_argument(argument)
    environment = environment | {"WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
    return webdriver.WebKitGTK(options, webdriver.WebKitGTKService(installed("WebKitWebDriver"), env=environment))


@pytest.fixture(params=[firefox, webkit])
def browser(request, display, tmp_path):
    home = tmp_path / "browser"
    home.mkdir()
    with request.param(
        {"PATH": os.environ["PATH"], "HOME": str(home), "DISPLAY": display, "LANG": "C.UTF-8"}
    ) as driver:
        driver.set_window_size(1200, 800)
        yield driver
