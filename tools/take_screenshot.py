"""Retake the README's picture of the demo report: `python -m tools.take_screenshot`.

Needs Playwright, Pillow, and `chromium` on PATH.
"""

import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "report.png"


def main() -> None:
    with TemporaryDirectory() as out, sync_playwright() as driver:
        subprocess.run([sys.executable, "-m", "intently", "demo", "--out", out], check=True)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 780}, device_scale_factor=1.5)
        page.goto((Path(out) / "report.html").as_uri())  # It opens on the red-light runner.
        page.wait_for_selector("body[aria-busy=false]")
        picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    PICTURE.parent.mkdir(exist_ok=True)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(PICTURE, optimize=True)
    print(f"Wrote {PICTURE} ({PICTURE.stat().st_size // 1000} kB).")


if __name__ == "__main__":
    main()
