// The charts beside the swarm. Each returns its legend.

const TARGET = "#aab2bd";

/** A range that holds all the values, with some room around them. */
function roomy(...values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = 0.12 * (high - low) || 1;
  return [low - room, high + room];
}

/** Plot against the rows of the history. `paint` also gets `trace`, which places a series. */
function overTime(canvas, frame, about, axes, paint) {
  const first = frame.row - frame.output.length - about.testStart + 1;
  const xRange = [first - 0.5, first + frame.output.length - 0.5];
  plot(canvas, { xRange, xLabel: "steps since training ended", ...axes }, (pen, x, y) => {
    pen.fillStyle = SHADE;
    pen.fillRect(x(xRange[0]), 0, Math.max(x(0.5) - x(xRange[0]), 0), canvas.clientHeight);
    // Where the rows are few, a value is drawn as held for the whole of its step.
    const sides = frame.output.length > 100 ? [0] : [-0.5, 0.5];
    const trace = (series) => [...series].flatMap((value, t) => sides.map((side) => [x(first + t + side), y(value)]));
    paint(pen, trace, [x(xRange[0]), y(axes.yRange[1]), x(xRange[1]), y(axes.yRange[0])]);
  });
}

function drawInput(canvas, frame, about) {
  const colours = [VERMILION, PINK];
  const yRange = roomy(...about.inputRange, ...frame.inputs.flatMap((column) => [...column]));
  overTime(canvas, frame, about, { yRange, yLabel: "input" }, (pen, trace) =>
    frame.inputs.forEach((column, i) => line(pen, trace(column), colours[i % 2], 1.8)));
  const label = (i) => (frame.inputs.length > 1 ? `column ${i + 1}` : frame.steered ? "your hand" : `signal of ${about.task}`);
  return frame.inputs.map((_, i) => ({ label: label(i), paint: colours[i % 2] }));
}

function drawChannels(canvas, frame, about) {
  const axes = { yRange: [0, about.channels || 1], yLabel: "feature" };
  overTime(canvas, frame, about, axes, (pen, trace, area) => {
    pen.imageSmoothingEnabled = false;
    raster(pen, frame.levels, about.palette.map((colour) => [...rgb(colour), 255]), area);
  });
  const paint = `linear-gradient(to right, ${about.palette.filter((_, i) => i % 51 === 0)})`;
  return [{ kind: "scale", label: "low to high", paint }];
}

/** The chart holds the target, and outputs up to its spread beyond it. Others are marked at its edge. */
function drawReadout(canvas, frame, about) {
  const [low, high] = roomy(...about.targetRange, ...frame.target.filter(Number.isFinite));
  const near = frame.output.filter((value) => Math.abs(value - (low + high) / 2) < 1.5 * (high - low));
  const yRange = roomy(low, high, ...near);
  const isBeyond = (value) => value < yRange[0] || value > yRange[1];
  const edges = frame.output.map((value) => (isBeyond(value) ? yRange[Number(value > high)] : NaN));
  canvas.dataset.range = yRange;
  overTime(canvas, frame, about, { yRange, yLabel: "output" }, (pen, trace) => {
    line(pen, trace(frame.target), TARGET, 5);
    line(pen, trace(frame.output), BLUE, 1.6);
    pen.fillStyle = VERMILION;
    for (const [x, y] of trace(edges)) pen.fillRect(x - 3, y - 4, 6, 8);
  });
  const keys = [{ label: "training", paint: SHADE }, { label: "target", paint: TARGET }, { label: "prediction", paint: BLUE }];
  const farthest = frame.output.reduce((a, b) => (Math.abs(b - low) > Math.abs(a - low) ? b : a));
  const beyond = { label: `off the chart, to ${Number(farthest.toPrecision(2))}`, paint: VERMILION };
  return frame.output.some(isBeyond) ? [...keys, beyond] : keys;
}

function drawHeadings(canvas, frame, about, memory) {
  const [low, high] = about.headingRange;
  const peak = Math.max(0.1, ...frame.species.flatMap(({ density }) => [...density]));
  // The axis shrinks slowly, so that it does not pump, but never leaves the curve flat.
  memory.peak = Math.max(peak, Math.min(0.995 * (memory.peak || 0), 3 * peak));
  const yRange = [-0.14 * memory.peak, 1.08 * memory.peak];
  plot(canvas, { xRange: [low, high], yRange, xLabel: "heading (rad), with a tick for each agent", yLabel: "density" }, (pen, x, y) => {
    for (const { headings, density, colour } of frame.species) {
      const curve = [...density].map((value, i) => [x(low + ((high - low) * i) / (density.length - 1)), y(value)]);
      line(pen, [[x(low) - 2, y(0)], ...curve, [x(high) + 2, y(0)]], colour, 1.8);
      pen.fillStyle = colour + "22";
      pen.fill();
      pen.fillStyle = colour + "99";
      for (const heading of headings) pen.fillRect(x(heading) - 0.5, y(0) + 3, 1, 20);
    }
  });
  return frame.species.map(({ label, colour }) => ({ label, paint: colour }));
}
