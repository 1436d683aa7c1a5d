"""Opens timeline pages with hostile names in headless Chromium.

usage: browser_test.py PAGE_WRITER [UNITTEST_FLAG...]
"""
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

WRITER = sys.argv[1]
HOSTILE = '</script><!--<script><img src=x onerror="window.owned=1">\'\\\u2028\x1b[2J\x9b\ufffd'

# Counts the canvas's pixels that have the colour of kernels, once it has been drawn.
KERNEL_PIXELS = """
const done = arguments[0];
requestAnimationFrame(() => {
  const canvas = document.getElementById("bars");
  const color = getComputedStyle(canvas).getPropertyValue("--kernel").trim();
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const wanted = (parseInt(color.slice(1), 16) * 256) + 255;
  const pixels = new DataView(data.buffer);
  let count = 0;
  for (let i = 0; i < data.length; i += 4) count += pixels.getUint32(i) === wanted;
  done(count);
});
"""


def program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    raise FileNotFoundError(f"{names[0]} is not on PATH; tools/dev installs it")


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="clcl page ")
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium", "chromium-browser", "google-chrome")
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update",
                     "disable-dev-shm-usage", "window-size=1300,1000",
                     f"user-data-dir={cls.folder / 'profile'}"]:
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        # A script's error would show here, and so would a request, which the page's policy blocks.
        self.assertEqual([entry for entry in self.browser.get_log("browser")
                          if entry["level"] == "SEVERE"], [])

    def open(self, *words):
        page = self.folder / f"{self.id()}.html"
        page.write_bytes(subprocess.check_output([WRITER, *words]))
        self.browser.get(page.as_uri())

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def kernel_pixels(self):
        return self.browser.execute_async_script(KERNEL_PIXELS)

    def point_at_middle_of(self, label):
        plot = self.find("#plot").rect
        row = self.find(f'#labels .track[title="{label}"]').rect
        down = row["y"] + row["height"] / 2 - plot["y"] - plot["height"] / 2
        actions = webdriver.ActionChains(self.browser, duration=0)
        return actions.move_to_element_with_offset(self.find("#plot"), 0, int(down))

    def test_hostile_names_stay_text(self):
        self.open("3")
        self.assertEqual(self.text("tbody td"), HOSTILE)
        self.assertEqual(self.text("tbody tr:last-child td:last-child"), "Not split: " + HOSTILE)
        self.assertEqual(self.text("#labels .group"), "Device 0: " + HOSTILE)
        self.point_at_middle_of("compute").perform()
        self.assertEqual(self.text("#tooltip strong"), HOSTILE)
        self.assertEqual(self.browser.execute_script(
            "return [window.owned, document.images.length, document.scripts.length]"), [None, 0, 2])

    def test_a_command_shows_its_four_stages(self):
        self.open("3")
        self.point_at_middle_of("commands").perform()
        self.assertRegex(self.text("#tooltip"),
                         "queued50.0 µs.*submitted60.0 µs.*run740 µs.*callback50.0 µs")

    def test_zoom_and_pan(self):
        self.open("3")
        self.assertEqual(self.text("#range"), "2.99 ms in view")
        self.point_at_middle_of("compute").double_click().perform()
        self.assertEqual(self.text("#range"), "732 µs in view")
        centred = self.kernel_pixels()
        grip = self.point_at_middle_of("compute").click_and_hold()
        grip.move_by_offset(400, 0).release().perform()
        self.assertLess(self.kernel_pixels(), 0.9 * centred)
        self.find("#zoom-in").click()
        self.assertEqual(self.text("#range"), "366 µs in view")
        self.find("#fit").click()
        self.assertEqual(self.text("#range"), "2.99 ms in view")

    def test_selecting_a_kernel_fades_the_others_in_either_theme(self):
        self.open("3")
        backgrounds = set()
        for _ in range(2):
            self.find("#theme").click()
            backgrounds.add(self.find("body").value_of_css_property("background-color"))
            self.assertGreater(self.kernel_pixels(), 1000)
            self.find("tbody tr:last-child").click()
            self.assertEqual(self.kernel_pixels(), 0)
            self.find("tbody tr:last-child").click()
        self.assertEqual(len(backgrounds), 2)

    def test_a_long_trace_is_drawn_and_admits_what_was_dropped(self):
        self.open("12500", "1234")
        self.assertIn("1,234 later events were dropped", self.find("#notice").text)
        self.assertGreater(self.kernel_pixels(), 1000)

    def test_an_empty_trace_says_so(self):
        self.open("0")
        self.assertIn("no OpenCL work", self.find("#notice").text)
        self.assertFalse(self.find("#timeline").is_displayed())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
