"""How fast the report is made, how large it is, and how smoothly it plays in Chromium."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser, sync_playwright

import intently
from benchmarks import SHARED, Scoreboard
from benchmarks.simulation import Scenario, simulate
from intently.driving.results import Findings
from intently.report.page import render_report

DLR_UT = SHARED / "data" / "driving" / "dlr_ut"
SMOOTH_MS = 34  # Thirty frames a second, on a screen that refreshes sixty times.

# Milliseconds between 300 frames, with one key of `keys` pressed in each.
FRAME_TIMES = """async (keys) => {
  const stamps = [];
  while (stamps.length <= 300) {
    stamps.push(await new Promise(requestAnimationFrame));
    const key = keys[stamps.length % keys.length];
    if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }
  return stamps.slice(1).map((stamp, i) => stamp - stamps[i]);
}"""


def measure_making(board: Scoreboard, findings: list[Findings], path: Path) -> None:
    seconds, cpu_start = [], time.process_time()
    for _ in range(5):
        start = time.perf_counter()
        html = render_report(findings)
        seconds.append(time.perf_counter() - start)
    board.note("rows", len(findings[0].frames), "{:,}")
    board.note("making the page, CPU time", (time.process_time() - cpu_start) / 5, "{:.2f} s")
    path.write_text(html, encoding="utf-8")
    board.at_most("making the page, median of 5", np.median(seconds), 0.3, "{:.2f} s")
    board.at_most("file size", path.stat().st_size / 1e6, 5, "{:.1f} MB")


def cpu_seconds(browser: Browser) -> float:
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    return sum(process["cpuTime"] for process in processes["processInfo"])


def measure_playing(board: Scoreboard, browser: Browser, path: Path) -> None:
    page = browser.new_page(viewport={"width": 1440, "height": 820})
    start = time.perf_counter()
    page.goto(f"{path.as_uri()}#t=60")
    page.wait_for_selector("body[aria-busy=false]")
    board.note("opening", time.perf_counter() - start, "{:.2f} s")
    page.keyboard.press("n")
    page.select_option("#speed", "5")
    page.click("#play")
    for name, keys in (("playing at 5x", ""), ("playing and panning", "wasd")):
        before_s = cpu_seconds(browser)
        frames_ms = page.evaluate(FRAME_TIMES, keys)
        each_ms = 1000 * (cpu_seconds(browser) - before_s) / len(frames_ms)
        board.note(f"{name}: the whole browser's CPU time per frame", each_ms, "{:.1f} ms")
        board.note(f"{name}: median frame", np.median(frames_ms), "{:.1f} ms")
        board.at_most(
            f"{name}: 95th percentile", np.percentile(frames_ms, 95), SMOOTH_MS, "{:.1f} ms"
        )
    page.close()


def main() -> None:
    board = Scoreboard()
    recordings = {
        "DLR-UT, 15 minutes": (DLR_UT, DLR_UT / "map" / "fokr_bs.net.xml.gz"),
        "SUMO, one hour": (simulate(Scenario(duration_s=3600)).recording, None),
    }
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for title, (recording, lane_map) in recordings.items():
            board.section(title)
            path = Path(folder) / "report.html"
            measure_making(board, intently.analyze(recording, map=lane_map).findings, path)
            measure_playing(board, browser, path)
    board.finish()


if __name__ == "__main__":
    main()
