// The loop: ask for a frame, draw it, ask for the next.

const SHORTEST_FRAME = 14; // ms, so that a fast screen does not double the server's work
const LONGEST_FRAME = 250; // ms of play that one frame may make up for
const PATIENCE = 5000; // ms, after which a request is taken as lost
const TURN = 0.01; // rad for each pixel that the pointer is dragged
const ARROWS = { ArrowLeft: [-10, 0], ArrowRight: [10, 0], ArrowUp: [0, -10], ArrowDown: [0, 10] };
const PANELS = {
  swarm: "Swarm",
  input: "Input",
  headings: "Headings now, and their smooth histogram (KDE)",
  channels: "Features: what the readout sees",
  readout: "Readout",
};

/** Undo `pack` of frames.py. */
function unpack(value, buffers) {
  if (Array.isArray(value)) return value.map((item) => unpack(item, buffers));
  if (value === null || typeof value !== "object") return value;
  if ("buffer" in value) {
    const { buffer, byteOffset, byteLength } = buffers[value.buffer];
    const bytes = buffer.slice(byteOffset, byteOffset + byteLength);
    return Object.assign(value.raw ? new Uint8Array(bytes) : new Float32Array(bytes), { shape: value.shape });
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unpack(item, buffers)]));
}

module.exports = {
  data: () => ({
    panels: PANELS, playing: true, speed: 0, steering: false, hand: [],
    rows: 0, runningScore: null, steered: false, whyNoTarget: "", error: null, keys: {}, turnable: false,
  }),
  computed: {
    rate() {
      return this.about ? this.about.pace * 2 ** this.speed : 0;
    },
  },
  watch: {
    about() {
      this.begin();
    },
    steering(on) {
      if (!on) this.reset();
    },
  },
  mounted() {
    // Outside `data`, so that Vue does not watch what changes at every frame.
    Object.assign(this, { latest: null, fresh: false, asked: 0, waiting: false, drawn: 0, memory: {} });
    Object.assign(this, { viewpoint: null, turned: false });
    this.resizing = new ResizeObserver(() => {
      this.memory.row = null;
      this.fresh = true;
    });
    this.canvases = Object.fromEntries(Object.keys(PANELS).map((name) => [name, this.$refs[name][0]]));
    this.resizing.observe(this.canvases.swarm);
    this.resizing.observe(this.canvases.readout);
    this.animation = requestAnimationFrame(this.tick);
    this.begin();
  },
  beforeDestroy() {
    cancelAnimationFrame(this.animation);
    this.resizing.disconnect();
  },
  methods: {
    begin() {
      if (!this.about) return;
      this.hand = this.about.hands.map(([low, high], i) =>
        this.hand[i] >= low && this.hand[i] <= high ? this.hand[i] : (low + high) / 2);
      this.latest = null;
      this.viewpoint ??= this.about.viewpoint;
      this.ask("show");
    },
    step() {
      this.playing = false;
      this.ask("step");
    },
    reset() {
      this.steering = false;
      this.ask("reset");
    },
    steer(column, event) {
      this.$set(this.hand, column, Number(event.target.value));
      this.steering = true;
    },
    /** Turn a swarm in three dimensions, as if its near side were dragged by so many pixels. */
    turn(right, down) {
      const [azimuth, elevation] = this.viewpoint;
      const tilted = Math.min(Math.max(elevation + TURN * down, -Math.PI / 2), Math.PI / 2);
      Object.assign(this, { viewpoint: [azimuth - TURN * right, tilted], turned: true });
    },
    drag(event) {
      if (event.target.hasPointerCapture(event.pointerId)) this.turn(event.movementX, event.movementY);
    },
    nudge(event) {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      this.turn(...ARROWS[event.key]);
    },
    ask(action, inputs = 0) {
      Object.assign(this, { waiting: true, asked: performance.now(), turned: false });
      this.request({ action, inputs, hand: this.steering ? [...this.hand] : null, viewpoint: this.viewpoint });
    },
    jupyter_receive(frame, buffers) {
      this.waiting = false;
      // A frame that comes after Pause is drawn too: the server has played it, and Step goes on from it.
      if (!this.about || frame.id !== this.about.id) return;
      if (frame.error) Object.assign(this, { playing: false, memory: {} });
      this.error = frame.error;
      if (frame.action === "reset" || frame.action === "show") this.memory = {};
      if (frame.action === "play" && !this.fresh) this.playOn(); // the server works while this frame is drawn
      Object.assign(this, { latest: unpack(frame, buffers), fresh: true });
    },
    playOn() {
      const since = performance.now() - this.asked;
      if ((this.playing || this.turned) && since > (this.waiting ? PATIENCE : SHORTEST_FRAME)) {
        this.ask("play", this.playing ? (this.rate * Math.min(since, LONGEST_FRAME)) / 1000 : 0);
      }
    },
    tick() {
      this.animation = requestAnimationFrame(this.tick);
      if (!this.about || !this.canvases.swarm.clientWidth) return;
      this.playOn();
      if (this.fresh && this.latest) this.draw(this.latest);
    },
    draw(frame) {
      const { about, memory, canvases } = this;
      const keys = {
        ...this.keys,
        swarm: drawSwarm(canvases.swarm, frame, memory),
        headings: drawHeadings(canvases.headings, frame, about, memory),
      };
      if (memory.row !== frame.row) {
        memory.row = frame.row;
        keys.input = drawInput(canvases.input, frame, about);
        keys.readout = drawReadout(canvases.readout, frame, about);
        keys.channels = drawChannels(canvases.channels, frame, about);
        const { runningScore, steered, whyNoTarget } = frame;
        Object.assign(this, { runningScore, steered, whyNoTarget, rows: frame.row - about.testStart });
      }
      if (JSON.stringify(keys) !== JSON.stringify(this.keys)) this.keys = keys;
      Object.assign(this, { fresh: false, turnable: frame.inPerspective });
      canvases.swarm.dataset.frames = ++this.drawn;
    },
  },
};
