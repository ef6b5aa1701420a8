import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctcc.report.html import RatioAxis, render_report

NO_GAIN = {
    "confirmed": False,
    "speedup": 1.0,
    "interval": [1.0, 1.0],
    "workload_speedups": [],
    "contributions": [],
    "patch": "",
}


class Page(HTMLParser):
    def __init__(self, summary):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(render_report(summary))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_confirmed_gain_comes_with_its_interval_and_its_recipe(make_summary):
    text = Page(make_summary()).text
    for expected in (
        "2.41× faster",
        "2.33–2.52",
        "2.64×",
        "clang-19 -O3 prog.c",
        "-O3 1.37×",
        "prog.c:8 in relax",
        "loop not vectorized",
        "+#pragma unroll 4",
        "error: unknown argument",
        "The machine was busy.",
        "screening figures",
        "ctcc's own work 1.0 s 5%",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        (NO_GAIN, "Nothing beat the baseline"),
        (NO_GAIN | {"interrupted": True}, "Interrupted"),
        ({"objective": "size"}, "2.41× smaller"),
    ],
)
def test_the_headline_claims_only_what_was_confirmed(make_summary, changes, headline):
    assert re.search(r"<h1.*?>(.*)</h1>", render_report(make_summary(**changes)))[1] == headline


def test_a_search_stopped_before_its_first_trial_has_no_chart(make_summary):
    nothing = {"output": None, "baseline_costs": [], "seconds": {"building": 0, "running": 0, "own": 0}}
    page = Page(make_summary(0, interrupted=True, **NO_GAIN, **nothing))
    assert "svg" not in dict(page.elements)
    assert "None" not in page.text


def test_the_chart_has_each_trial_and_a_best_that_only_rises(make_summary):
    chart = re.search(r'<svg id="chart".*<figcaption', render_report(make_summary(500)), re.DOTALL)[0]
    heights = [float(each) for each in re.findall(r'cy="([\d.]+)%"', chart)]
    steps = [float(each) for each in re.findall(r"V([\d.]+)", chart)]
    assert len(heights) == 500
    assert steps == sorted(steps, reverse=True)
    assert steps[-1] == min(heights)


def test_users_text_adds_no_markup(make_summary):
    text = """</title></pre></svg><b/class="x">'&amp;{{7*7}}"""

    def replaced(value, name=None):
        if isinstance(value, dict):
            return {key: replaced(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [replaced(each) for each in value]
        return value + text if isinstance(value, str) and value and name != "outcome" else value

    summary = make_summary(metric="took", patch="+one line")
    plain, marked = Page(summary), Page(replaced(summary))
    assert marked.elements == plain.elements
    assert f"error: unknown argument{text}" in marked.text


def test_the_page_needs_nothing_else(make_summary):
    page = Page(make_summary())
    links = [values[name] for _, values in page.elements for name in ("src", "href") if name in values]
    assert links == ["#patch"]
    assert "script" not in dict(page.elements)
    assert not re.search(r"url\(|@import", page.text)


@given(st.lists(st.floats(1e-4, 1e4)))
def test_the_axis_holds_every_figure_and_marks_the_baseline(ratios):
    axis = RatioAxis.around(ratios)
    assert all(0 < axis.percent(ratio) < 100 for ratio in ratios)
    assert 1 in axis.ticks()
    assert 2 <= len(axis.ticks()) <= 6
