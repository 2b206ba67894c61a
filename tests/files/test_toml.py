from pathlib import Path

import pytest

from mesa_rc import define, read_definition, write_definition


@pytest.mark.parametrize("path", sorted(Path("models").glob("*.toml")), ids=str)
def test_shipped_definitions_survive_a_round_trip(path, tmp_path):
    definition = read_definition(path)
    write_definition(definition, tmp_path / "copy.toml")
    assert read_definition(tmp_path / "copy.toml") == definition


def test_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(
        b'\xef\xbb\xbf\r\nReservoir = "Boids"\r\n\r\n[Parameters]\r\nN-Agents = "7"\r\n'
    )
    assert read_definition(path) == define("boids", n_agents=7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not named"),
        ("reservoir = boids", "not a TOML file.*line 1"),
        ('reservoir = "boids"\nn_agents = 3', r"under \[parameters\]"),
        ('reservoir = "boids"\n[parameters]\nhold = 0', "hold must be"),
        ('reservoir = "boids"\ntask = "x"', "unknown task"),
        ('reservoir = "boids"\nformat = 2', "upgrade"),
        ("reservoir = 3", "a reservoir is a name"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=f"mine.toml.*{message}"):
        read_definition(tmp_path / "mine.toml")
