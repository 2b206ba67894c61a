"""Draw the pictures of docs/swarms.md: python benchmarks/pictures.py

Each is the last frame of a short film by `animate`.
"""

import tempfile
from pathlib import Path

from PIL import Image

from mesa_rc import animate

IMAGES = Path(__file__).parents[1] / "docs/images"
#: For each swarm: the task, the target that is shown, and the number of rows.
FILMS = {
    "starlings": ("memory", "memory:20", 40),
    "shoal": ("memory", "memory:50", 40),
    "predator": ("lorenz", None, 200),
    "boids": ("stm1", None, 30),
    "ants": ("stm2", None, 30),
    "combined": ("stm2", None, 30),
    "wave": ("memory", "memory:20", 40),
}

if __name__ == "__main__":
    for name, (task, target, rows) in FILMS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "film.gif")
            animate(name, task, path, target=target, rows=rows, seconds=0.5, pixels=800)
            with Image.open(path) as film:
                film.seek(film.n_frames - 1)
                film.convert("RGB").quantize(256).save(IMAGES / f"swarm-{name}.png", optimize=True)
