import pytest

from mesa_rc.evaluation.benchmark import benchmark


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_one_figure_gives_its_image_and_claims_and_leaves_the_page_alone(cli, tmp_path):
    arguments = "reproduce", "a.4", "--quick", "--seeds", 2
    result = cli(*arguments, "--json").json
    zero, *others = (
        benchmark("boids", seeds=2, n_agents=40, cohesion_factor=factor).score.mean()
        for factor in (0, 0.015, 0.05)
    )
    (claim,) = result["claims"]
    assert claim["mean"] == pytest.approx(zero - max(others))
    assert (tmp_path / result["images"]["A.4"]).read_bytes().startswith(b"\x89PNG")
    assert not list(tmp_path.rglob("*.md"))
    again = cli(*arguments)
    assert f"{claim['verdict']}: No cohesion is best" in again.out
    assert "simulations" not in again.err


def test_an_unknown_figure_is_refused_before_any_work(cli, tmp_path):
    result = cli("reproduce", "4.6", "4.12")
    assert result.status == 1
    assert "unknown figure '4.12'" in result.err
    assert not list(tmp_path.iterdir())
