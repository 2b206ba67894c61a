// Axes on a canvas.

const [BLUE, VERMILION, PINK] = ["#0072B2", "#D55E00", "#CC79A7"];
const [SOFT, RULE, SHADE] = ["#566170", "#e7eaee", "#eef1f4"];
const MARGIN = { left: 50, right: 14, top: 6, bottom: 32 };
const NO_MARGIN = { left: 0, right: 0, top: 0, bottom: 0 };

function rgb(colour) {
  return [1, 3, 5].map((i) => parseInt(colour.slice(i, i + 2), 16));
}

/** Round values within a range, about `count` of them. */
function ticks([low, high], count) {
  const rough = (high - low) / Math.max(count, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((k) => k * unit >= rough * 0.99);
  const values = [];
  for (let k = Math.ceil(low / step); k * step <= high; k++) values.push(Number((k * step).toPrecision(10)));
  return values;
}

/** The size, in CSS pixels, of the area within a canvas's axes. A bare plot has no axes. */
function plotSize(canvas, bare) {
  const { left, right, top, bottom } = bare ? NO_MARGIN : MARGIN;
  return [canvas.clientWidth - left - right, canvas.clientHeight - top - bottom];
}

/** Clear a canvas, draw labelled axes, and call `paint(pen, x, y)` clipped to them. */
function plot(canvas, { xRange, yRange, xLabel, yLabel, bare }, paint) {
  const ratio = window.devicePixelRatio;
  const size = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * ratio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  const [width, height] = plotSize(canvas, bare);
  const { left, top } = bare ? NO_MARGIN : MARGIN;
  const x = (value) => left + (width * (value - xRange[0])) / (xRange[1] - xRange[0]);
  const y = (value) => top + (height * (yRange[1] - value)) / (yRange[1] - yRange[0]);
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  Object.assign(pen, { font: "11px Roboto, sans-serif", textBaseline: "middle", textAlign: "center" });
  if (bare) return paint(pen, x, y);
  const mark = (text, [textX, textY], rule) => {
    pen.fillStyle = SOFT;
    pen.fillText(text, textX, textY);
    pen.fillStyle = RULE;
    if (rule) pen.fillRect(...rule);
  };
  for (const value of ticks(xRange, width / 60)) mark(value, [x(value), top + height + 10], [x(value), top, 1, height]);
  mark(xLabel, [left + width / 2, top + height + 24]);
  pen.save();
  pen.rotate(-Math.PI / 2);
  mark(yLabel, [-top - height / 2, 9]);
  pen.restore();
  pen.textAlign = "right";
  for (const value of ticks(yRange, Math.max(height / 50, 3))) mark(value, [left - 5, y(value)], [left, y(value), width, 1]);
  pen.save();
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();
  paint(pen, x, y);
  pen.restore();
  pen.strokeStyle = "#b9c1cc";
  pen.strokeRect(left - 0.5, top - 0.5, width + 1, height + 1);
}

/** Join points with a line, which breaks where a value is missing. */
function line(pen, points, colour, lineWidth) {
  Object.assign(pen, { strokeStyle: colour, lineWidth, lineJoin: "round" });
  pen.beginPath();
  let joined = false;
  for (const [x, y] of points) {
    if (!Number.isNaN(y)) pen[joined ? "lineTo" : "moveTo"](x, y);
    joined = !Number.isNaN(y);
  }
  pen.stroke();
}

/** Stretch a 2D array of bytes over a rectangle. `colours` has [r, g, b, a] for each byte. */
function raster(pen, levels, colours, [left, top, right, bottom]) {
  if (!levels.length) return;
  const [height, width] = levels.shape;
  const table = new Uint32Array(Uint8Array.from(colours.flat()).buffer);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < levels.length; i++) pixels[i] = table[levels[i]];
  const sheet = new OffscreenCanvas(width, height);
  sheet.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(sheet, left, top, right - left, bottom - top);
}
