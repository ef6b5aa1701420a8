from ctcc.report.terminal import describe_search


def test_an_old_search_says_that_its_winner_is_no_longer_built(make_summary):
    assert "no longer" not in describe_search(make_summary())
    assert "no longer has polyhedral=tile" in describe_search(make_summary(best={"polyhedral": "tile"}))
