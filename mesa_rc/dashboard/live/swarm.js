// The swarm's canvas: a painter for each kind of layer in scene.py.

const OUTLINES = {
  bird: [[1, 0], [-0.8, 0.62], [-0.4, 0], [-0.8, -0.62]],
  dot: Array.from({ length: 10 }, (_, k) => [0.5 * Math.cos(0.2 * Math.PI * k), 0.5 * Math.sin(0.2 * Math.PI * k)]),
  ant: [[0.8, 0], [0.45, 0.25], [0.1, 0.1], [-0.5, 0.36], [-0.9, 0], [-0.5, -0.36], [0.1, -0.1], [0.45, -0.25]],
};

function blend(from, to, share) {
  const [a, b] = [rgb(from), rgb(to)];
  return `rgb(${a.map((value, i) => Math.round(value + share * (b[i] - value)))})`;
}

function outline(pen, corners, x, y, angle, size) {
  const [cos, sin] = [size * Math.cos(angle), size * Math.sin(angle)];
  pen.beginPath();
  for (const [ahead, aside] of corners) pen.lineTo(x + ahead * cos - aside * sin, y - ahead * sin - aside * cos);
  pen.fill();
}

const PAINTERS = {
  arena(pen, x, y, { corners: [left, bottom, right, top] }) {
    pen.beginPath();
    pen.rect(0, 0, pen.canvas.clientWidth, pen.canvas.clientHeight);
    pen.rect(x(left), y(top), x(right) - x(left), y(bottom) - y(top));
    pen.fillStyle = SHADE;
    pen.fill("evenodd");
  },
  agents(pen, x, y, layer, size) {
    const corners = OUTLINES[layer.shape || "bird"];
    pen.fillStyle = layer.colour;
    layer.angle.forEach((angle, i) => {
      if (layer.tint) pen.fillStyle = blend(layer.colour, layer.tint_colour, layer.tint[i]);
      outline(pen, corners, x(layer.x[i]), y(layer.y[i]), angle, size * (layer.scale?.[i] ?? layer.scale ?? 1));
    });
  },
  lines(pen, x, y, layer) {
    const ends = (i) => [[x(layer.from_x[i]), y(layer.from_y[i])], [x(layer.x[i]), y(layer.y[i])], [NaN, NaN]];
    line(pen, [...layer.x.keys()].flatMap(ends), layer.colour, layer.width);
  },
  names(pen, x, y, layer) {
    Object.assign(pen, { fillStyle: SOFT, textAlign: "center" });
    layer.texts.forEach((text, i) => pen.fillText(text, x(layer.x[i]), y(layer.y[i])));
  },
  note(pen, x, y, { text }) {
    const place = [pen.canvas.clientWidth - MARGIN.right - 8, MARGIN.top + 14];
    Object.assign(pen, { fillStyle: "#1c2530", strokeStyle: "white", lineWidth: 5, lineJoin: "round" });
    Object.assign(pen, { textAlign: "right", font: "13px Roboto, sans-serif" });
    pen.strokeText(text, ...place);
    pen.fillText(text, ...place);
  },
  discs(pen, x, y, layer) {
    Object.assign(pen, { fillStyle: layer.colour + "38", strokeStyle: layer.colour, lineWidth: 1.5 });
    layer.x.forEach((centre, i) => {
      pen.beginPath();
      pen.arc(x(centre), y(layer.y[i]), Math.max(x(layer.radius) - x(0), 4), 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    });
  },
  field(pen, x, y, { levels, colour, corners }) {
    const hue = rgb(colour);
    const colours = Array.from({ length: 256 }, (_, level) => [...hue, 0.8 * level]);
    raster(pen, levels, colours, [x(corners[0]), y(corners[3]), x(corners[2]), y(corners[1])]);
  },
  compass(pen, x, y, { angles, colour }) {
    const [left, top] = [MARGIN.left + 32, MARGIN.top + 32];
    const arrow = [[-1, 0.09], [0.4, 0.09], [0.4, 0.36], [1, 0], [0.4, -0.36], [0.4, -0.09], [-1, -0.09]];
    Object.assign(pen, { fillStyle: colour, textAlign: "center" });
    for (const angle of angles) outline(pen, arrow, left, top, angle, 20);
    pen.fillText("input", left, top + 30);
  },
};

/** Draw a frame's layers with both axes to one scale, and return their legend. */
function drawSwarm(canvas, { layers, corners: [left, bottom, right, top], count, inPerspective: bare }, memory) {
  const [width, height] = plotSize(canvas, bare);
  const needed = Math.max((right - left) / width, (top - bottom) / height, 1e-9);
  // The view widens at once and narrows slowly, so that it does not pump.
  const unit = (memory.unit = Math.max(needed, 0.998 * (memory.unit || 0)));
  const span = (low, high, pixels) => [-1, 1].map((side) => (low + high + side * unit * pixels) / 2);
  const axes = { xRange: span(left, right, width), yRange: span(bottom, top, height), xLabel: "x", yLabel: "y", bare };
  canvas.dataset.agents = count;
  const size = count > 500 ? 4 : count > 100 ? 6 : 8;
  plot(canvas, axes, (pen, x, y) => layers.forEach((layer) => PAINTERS[layer.kind](pen, x, y, layer, size)));
  return layers.filter((layer) => layer.label).map(({ kind, shape, label, colour, tint_colour }) => ({
    kind: shape === "dot" ? "discs" : kind,
    label,
    paint: tint_colour ? `linear-gradient(to right, ${colour} 30%, ${tint_colour} 70%)` : colour,
  }));
}
