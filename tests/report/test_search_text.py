from ctcc.report.terminal import describe_search


def test_only_a_polyhedral_winner_warns_that_other_inputs_were_not_checked(make_summary):
    assert "miscompile" not in describe_search(make_summary())
    assert "miscompile" in describe_search(make_summary(best={"polyhedral": "tile"}))
