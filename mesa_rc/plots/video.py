"""Frames into a GIF or an MP4."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from mesa_rc.atomic import named_like, writable, write_atomically
from mesa_rc.checks import unknown
from mesa_rc.plots.figures import COLOURS, GREY
from mesa_rc.plots.scene import INK

FRAME_RATES = {".gif": 20, ".mp4": 30}  # a GIF counts time in hundredths of a second
MOST_GIF_PIXELS = 320_000_000  # Pillow holds all frames, at a byte a pixel
H264 = "-c:v libx264 -preset veryfast -crf 20 -maxrate 8M -bufsize 8M -pix_fmt yuv420p"


class Video:
    """A file to be written. Making one checks, before the long work, that it could be."""

    def __init__(self, path: str | os.PathLike[str], seconds: float, width: int) -> None:
        self.suffix = Path(path).suffix.lower()
        if self.suffix not in FRAME_RATES:
            raise unknown("extension for an animation", self.suffix, FRAME_RATES)
        if not 0 < seconds <= 120:
            raise ValueError(f"seconds must be above 0 and at most 120, not {seconds}")
        if not 320 <= width <= 1920:
            raise ValueError(f"an animation is 320 to 1920 pixels wide, not {width}")
        self.rate = FRAME_RATES[self.suffix]
        self.n_frames = max(round(seconds * self.rate), 2)
        self.size = 2 * int(width / 2), 2 * int(width * 9 / 32)  # H.264 needs even sides
        longest = MOST_GIF_PIXELS // (self.size[0] * self.size[1] * self.rate)
        if self.suffix == ".gif" and seconds > longest:
            raise ValueError(
                f"a GIF that is {width} pixels wide can last {longest} seconds; "
                "make it shorter or smaller, or write an .mp4"
            )
        if self.suffix == ".mp4" and not shutil.which("ffmpeg"):
            raise ValueError(
                "an MP4 needs the program ffmpeg, which is not on the PATH; install it (with apt, "
                "brew, winget or conda), or write a .gif, which needs nothing"
            )
        self.path = writable(path, named_like("an animation", *FRAME_RATES))

    def write(self, frames: Iterator[Image.Image]) -> None:
        """Encode RGB frames as they come."""
        with write_atomically(self.path) as file:
            if self.suffix == ".mp4":
                self._run_ffmpeg(frames, file.name)
            else:
                palette = _palette()
                indexed = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in frames)
                next(indexed).save(
                    file,
                    "GIF",
                    save_all=True,
                    append_images=indexed,
                    duration=1000 // self.rate,
                    loop=0,
                )

    def _run_ffmpeg(self, frames: Iterator[Image.Image], target: str) -> None:
        source = "-f rawvideo -pix_fmt rgb24 -s {}x{} -r {} -i -".format(*self.size, self.rate)
        command = f"ffmpeg -y -v error {source} {H264} -movflags +faststart -f mp4".split()
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            ffmpeg = subprocess.Popen([*command, target], stdin=subprocess.PIPE, stderr=log)
            assert ffmpeg.stdin
            try:
                with suppress(BrokenPipeError):  # its log then says why
                    for frame in frames:
                        ffmpeg.stdin.write(frame.tobytes())
            finally:
                ffmpeg.communicate()
            if ffmpeg.returncode:
                log.seek(0)
                raise ValueError(f"ffmpeg could not write {self.path}: {log.read().strip()}")


def _palette() -> Image.Image:
    """Tints and blends of the figures' colours. With one palette, no colour flickers."""
    inks = np.array([to_rgb(colour) for colour in (*COLOURS, GREY, INK)])
    tints = [np.linspace(np.ones(3), ink, 18) for ink in inks]
    blends = [np.linspace(a, b, 6) for a, b in combinations(inks, 2)]
    colours = np.unique(np.rint(255 * np.vstack(tints + blends)).astype(np.uint8), axis=0)
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.tobytes())
    return palette
