from ctcc.report.html import render_report
from ctcc.report.terminal import describe_search


def test_an_old_search_says_that_its_winner_is_no_longer_built(make_summary):
    assert "no longer" not in describe_search(make_summary())
    assert "no longer has polyhedral=tile" in describe_search(make_summary(best={"polyhedral": "tile"}))


def test_the_gain_is_given_over_the_users_flags_and_over_a_plain_compile(make_summary):
    before = {"settings": {"nests": "on"}, "gain": {"speedup": 1.1, "interval": [1.05, 1.2]}}
    summary = make_summary(without_search=before)
    for text in (describe_search(summary), render_report(summary)):
        assert all(part in text for part in ("2.41×", "1.10×", "over what you get without this search"))
