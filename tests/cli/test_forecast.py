import numpy as np
import pandas as pd
import pytest

from mesa_rc import Forecaster
from mesa_rc.forecasting import backtest
from mesa_rc.tasks.lorenz import lorenz

DAYS = pd.date_range("2024-01-01", periods=70, name="date")
SALES = (100 + 20 * (DAYS.day_of_week > 4) + np.random.default_rng(0).normal(size=70)).round(2)


@pytest.fixture(autouse=True)
def short_backtest(monkeypatch):
    monkeypatch.setattr(backtest, "MOST_ORIGINS", 6)


@pytest.fixture
def table(tmp_path):
    pd.DataFrame({"sales": SALES}, DAYS).to_csv(tmp_path / "sales.csv")
    return tmp_path / "sales.csv"


def test_json_and_csv_hold_the_forecast_with_its_dates(cli, table, tmp_path):
    result = cli("forecast", table, "--horizon", 3, "--json", "--out", tmp_path / "out.csv").json
    assert result["dates"] == ["2024-03-11", "2024-03-12", "2024-03-13"]
    assert result["forecast"] == list(Forecaster().fit(SALES).predict(3))
    assert all(low < 100 < high for low, high in zip(result["lower"], result["upper"], strict=True))
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written["date"]) == result["dates"]
    assert list(written["upper"]) == pytest.approx(result["upper"])


def test_the_table_shows_the_backtest_beside_its_baselines(cli, table):
    out = cli("forecast", table).out
    assert out.startswith("Read 70 rows, timed by 'date' from 2024-01-01 to 2024-03-10, every day")
    assert "season of 7 rows" in out
    for label in ("2024-03-22", "with reservoir", "without reservoir", "seasonal naive"):
        assert label in out


@pytest.mark.slow
def test_several_columns_whose_names_stay_text(cli, tmp_path):
    names = ["=1+1", r"[red]$\nothing$"]
    pd.DataFrame(dict.fromkeys(names, SALES), DAYS).to_csv(path := tmp_path / "two.csv")
    out, plot = tmp_path / "out.csv", tmp_path / "plot.svg"
    assert list(cli("forecast", path, "--json", "--out", out).json["forecast"]) == names
    assert out.read_text().startswith("date,'=1+1 forecast,")
    assert "[red]$" in cli("forecast", path, "--column", names[1], "--plot", plot).out
    assert "nothing" in plot.read_text()


@pytest.mark.slow
def test_closed_loop_reports_valid_time(cli, tmp_path):
    path = lorenz(920, np.array([1.0, 1, 20]))[300:]
    pd.DataFrame(path[:-20], columns=list("xyz")).to_parquet(file := tmp_path / "a.parquet")
    result = cli("forecast", file, "--closed-loop", "--horizon", 20, "--json").json
    assert result["valid_time"] > 55
    assert result["definition"]["reservoir"] == result["reservoir"]
    assert result["forecast"]["z"] == pytest.approx(path[-20:, 2], abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--column", "price"], "no column is named 'price'"),
        (["--horizon", 0], "horizon must be"),
        (["--reservoir", "geese"], "unknown reservoir"),
        (["--set", "input_gain=2"], "name the reservoir with --reservoir"),
        (["--out", "{table}"], "the input itself"),
        (["--plot", "{table}.doc"], "unknown image extension"),
    ],
)
def test_a_mistake_is_one_line_and_harms_nothing(cli, table, arguments, message):
    before = table.read_bytes()
    result = cli("forecast", table, *(str(a).format(table=table) for a in arguments))
    assert result.status != 0
    assert message in result.err
    assert (result.err.count("\n"), result.out, table.read_bytes()) == (1, "", before)


@pytest.mark.slow
def test_a_season_can_be_stated_for_a_long_table(cli, tmp_path):
    rows = [pd.DataFrame({"unique_id": name, "ds": DAYS, "y": SALES})[:24] for name in "ab"]
    pd.concat(rows).to_csv(path := tmp_path / "long.csv", index=False)
    result = cli("forecast", path, "--season", 4, "--horizon", 2, "--json")
    assert result.json["seasons"] == {"a": [4], "b": [4]}
    assert "Used 'y' for each 'unique_id'" in result.err


def test_the_reservoirs_file_is_not_replaced(cli, table, tmp_path):
    (definition := tmp_path / "d.toml").write_text(text := 'reservoir = "wave"\n')
    result = cli("forecast", table, "--reservoir", definition, "--out", definition)
    assert "the input itself" in result.err
    assert definition.read_text() == text
