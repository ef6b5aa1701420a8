import html
import json
import os
import re
import subprocess

import pytest

from ctcc.report.html import render_report

PHONE_WIDTH = 360
CHROMIUM = [
    *("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]

# The report allows no script, so a page around it takes the measurements.
FRAME = """<!doctype html><meta charset="utf-8"><output></output>
<script>
function measure(page) {
  page.querySelector("details").open = true;
  const chart = page.querySelector("#chart").getBoundingClientRect();
  const dots = [...page.querySelectorAll("#chart circle")].map(dot => dot.getBoundingClientRect());
  document.querySelector("output").textContent = JSON.stringify({
    headline: page.querySelector("h1").innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    chart_width: chart.width,
    dots: dots.filter(dot => dot.width && dot.right > chart.left && dot.left < chart.right).length,
  });
}
</script>
<iframe width="%d" onload="measure(this.contentDocument)" srcdoc="%s"></iframe>"""


@pytest.mark.needs("chromium")
def test_a_long_search_with_long_names_fits_a_phone(make_summary, tmp_path):
    word = "long" * 60
    report = render_report(make_summary(500, sources=[word], reproduce=[word], notes=[word], output=word))
    frame = tmp_path / "frame.html"
    frame.write_text(FRAME % (PHONE_WIDTH, html.escape(report)), encoding="utf-8")
    command = [*CHROMIUM, f"--user-data-dir={tmp_path}/profile", "--dump-dom", frame.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(re.search("<output>(.*?)</output>", dom)[1])
    assert seen["headline"] == "2.41× faster"
    assert seen["overflow"] == 0
    assert seen["chart_width"] > PHONE_WIDTH / 2
    assert seen["dots"] == 500
