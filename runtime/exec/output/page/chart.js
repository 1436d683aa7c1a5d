// Draws the lanes and the time axis. The canvas holds only what is on the screen, and a lane costs
// at most a few steps for each pixel, so a long trace moves as freely as a short one.

const GROUP_HEIGHT = 26;
const LANE_HEIGHT = 22;
const MARGIN = 12;
const SHORTEST_VIEW = 100;
const WAITS = STAGES.filter((stage) => stage !== "run");

// The position of the first item from `low` on that passes `test`, which all later ones do too.
function firstThat(items, test, low = 0) {
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

class Chart {
  constructor(groups, { plot, canvas, axis, onView }) {
    Object.assign(this, { plot, canvas, axis, onView, rows: [], height: 0, length: 0 });
    const add = (row, height) => {
      this.rows.push({ ...row, top: this.height, height });
      this.height += height;
    };
    for (const group of groups) {
      add({ group, title: group.title }, GROUP_HEIGHT);
      this.height += 4;
      for (const { title, lanes } of group.tracks) {
        lanes.forEach((bars, i) => {
          add({ group, bars, title: i === 0 ? title : "" }, LANE_HEIGHT);
          this.length = Math.max(this.length, bars[bars.length - 1].end);
        });
      }
      this.height += 4;
    }
    plot.style.height = `${this.height}px`;
    this.hovered = null;
    this.selectedName = null;
    this.show(0, this.length);
  }

  // Pixels for one nanosecond.
  get scale() { return (this.plot.clientWidth - 2 * MARGIN) / this.span; }
  timeAt(x) { return this.start + (x - MARGIN) / this.scale; }

  show(start, span) {
    this.span = Math.max(SHORTEST_VIEW, Math.min(span, this.length));
    this.start = Math.max(0, Math.min(start, this.length - this.span));
    this.onView(this);
    this.invalidate();
  }

  zoom(factor, x = this.plot.clientWidth / 2) {
    const fixed = this.timeAt(x);
    const span = Math.max(SHORTEST_VIEW, this.span / factor);
    this.show(fixed - (fixed - this.start) * span / this.span, span);
  }

  pan(pixels) { this.show(this.start + pixels / this.scale, this.span); }

  // The bar at a point of the plot or within a few pixels of it, and its row.
  find(x, y) {
    const row = this.rows[firstThat(this.rows, ({ top, height }) => top + height > y)];
    if (!row?.bars) return null;
    const time = this.timeAt(x);
    const next = firstThat(row.bars, (bar) => bar.end >= time);
    const distance = (bar) => bar ? Math.max(bar.start - time, time - bar.end, 0) : Infinity;
    const bar = row.bars[distance(row.bars[next - 1]) < distance(row.bars[next]) ? next - 1 : next];
    return distance(bar) * this.scale <= 4 ? { bar, row } : null;
  }

  invalidate() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  cleared(canvas, height) {
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(this.plot.clientWidth * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    return pen;
  }

  draw() {
    const style = getComputedStyle(document.documentElement);
    this.colors = Object.fromEntries([...KINDS, ...STAGES, "text", "muted", "line", "band", "on-bar"]
      .map((name) => [name, style.getPropertyValue(`--${name}`)]));
    const { scale, start } = this;
    this.width = this.plot.clientWidth;
    this.x = (time) => Math.max(-2, Math.min(this.width + 2, MARGIN + (time - start) * scale));

    const height = Math.min(this.height, innerHeight);
    const pen = this.cleared(this.canvas, height);
    this.drawAxis(pen, height);
    const top = this.canvas.getBoundingClientRect().top - this.plot.getBoundingClientRect().top;
    pen.translate(0, -Math.round(top));
    for (const row of this.rows) {
      if (row.top + row.height < top || row.top > top + height) continue;
      if (row.bars) {
        this.drawLane(pen, row, this.timeAt(0));
      } else {
        pen.fillStyle = this.colors.band;
        pen.fillRect(0, row.top, this.width, row.height);
      }
    }
    if (this.hovered) {
      const { bar, row } = this.hovered;
      const left = this.x(bar.start);
      pen.strokeStyle = this.colors.text;
      pen.strokeRect(left - 1, row.top + 1.5, Math.max(this.x(bar.end) - left, 1) + 2, row.height - 3);
    }
  }

  drawAxis(grid, height) {
    const pen = this.cleared(this.axis, 24);
    const least = 110 / this.scale;
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((digit) => digit * decade).find((size) => size >= least);
    const end = this.start + this.span;
    grid.fillStyle = this.colors.line;
    pen.fillStyle = this.colors.muted;
    for (let tick = Math.ceil(this.start / step); tick * step <= end; ++tick) {
      const x = Math.round(this.x(tick * step));
      const text = momentText(tick * step, step, end);
      grid.fillRect(x, 0, 1, height);
      pen.fillRect(x, 6, 1, 18);
      if (x + 5 + pen.measureText(text).width < this.width) pen.fillText(text, x + 5, 12);
    }
  }

  // The bars of a lane that are in view. One stands for all that end in the same pixel, and that is
  // a selected one if there is any.
  visible(bars, from) {
    const shown = [];
    let i = firstThat(bars, (bar) => bar.end >= from);
    while (i < bars.length && this.x(bars[i].start) <= this.width) {
      const edge = Math.floor(this.x(bars[i].start)) + 1;
      let chosen = bars[i];
      const next = firstThat(bars, (other) => this.x(other.end) > edge, i + 1);
      if (this.selectedName !== null)
        chosen = bars.slice(i, next).find((other) => other.name === this.selectedName) ?? chosen;
      shown.push(chosen);
      i = next;
    }
    return shown;
  }

  drawLane(pen, { bars, top }, from) {
    const shown = this.visible(bars, from);
    const faded = (bar) => this.selectedName !== null && bar.name !== this.selectedName;
    pen.globalAlpha = 0.2;
    this.drawBars(pen, shown.filter(faded), top);
    pen.globalAlpha = 1;
    this.drawBars(pen, shown.filter((bar) => !faded(bar)), top);
  }

  // Waiting is a thin line and work a full bar. Stretches of one colour that touch are joined,
  // since calls to the canvas take most of the time.
  drawBars(pen, bars, top) {
    const stretches = new Map([...WAITS, ...KINDS, "run"].map((color) => [color, []]));
    const add = (color, start, end) => {
      const left = Math.floor(this.x(start));
      const width = Math.floor(this.x(end)) - left;
      const right = left + (width > 4 ? width - 1 : Math.max(width, 1));
      const last = stretches.get(color).at(-1);
      if (last && last.right >= left) last.right = Math.max(last.right, right);
      else stretches.get(color).push({ left, right });
      return width;
    };
    const named = [];
    for (const bar of bars) {
      let { start, end, times } = bar;
      if (times && !bar.brief) {
        STAGES.forEach((stage, i) => {
          if (stage !== "run" && i < times.length) add(stage, times[i], times[i + 1] ?? bar.end);
        });
        if (times.length < 4) continue;
        [start, end] = [times[2], times[3]];
      }
      const width = add(bar.kind, start, end);
      if (width >= 30) named.push([bar.name, Math.max(this.x(start), 0) + 4, top, width - 8]);
    }
    for (const [color, list] of stretches) {
      const inset = WAITS.includes(color) ? 8 : 3;
      pen.fillStyle = this.colors[color];
      for (const { left, right } of list)
        pen.fillRect(left, top + inset, right - left, LANE_HEIGHT - 2 * inset);
    }
    for (const label of named) this.drawName(pen, ...label);
  }

  drawName(pen, name, left, top, room) {
    const lengths = Array.from({ length: Math.min(name.length, room / 3) }, (_, i) => i + 1);
    const cut = (length) => length < name.length ? `${name.slice(0, length)}…` : name;
    const fits = (length) => pen.measureText(cut(length)).width <= room;
    const length = fits(name.length) ? name.length : firstThat(lengths, (tried) => !fits(tried));
    pen.fillStyle = this.colors["on-bar"];
    if (length > 2 || length === name.length) pen.fillText(cut(length), left, top + LANE_HEIGHT / 2);
  }
}
