from support.link_kills import run_with_kills


def test_no_acknowledged_result_or_signed_report_is_lost_when_the_link_is_killed(service, ovscreen, lab):
    assert run_with_kills(service.lab, 150, 2, seed=1)["kills of the link"] == 2
    assert ovscreen("check", "--lab", lab.folder).status == 0
