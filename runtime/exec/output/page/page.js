// Fills the page and handles input. Names come from the traced program, so they enter the document
// only as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function swatch(color) {
  const made = element("span", "swatch");
  made.style.background = `var(--${color})`;
  return made;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function showTotals({ report }, chart) {
  const total = (key) => sum(report.kernels.map((kernel) => kernel[key]));
  byId("totals").textContent = [
    timeText(chart.length),
    counted(report.devices.length, "device", "devices"),
    `${counted(total("launches"), "launch", "launches")} of ` +
      counted(report.kernels.length, "kernel", "kernels"),
    report.profiled ? "not balanced" : `${countText(total("split_launches"))} split`,
    `${bytesText(report.bytes_moved)} moved`,
  ].join(" · ");
  const notice = chart.rows.length === 0 ? "The program did no OpenCL work."
    : report.dropped_events ? `The trace is full: ${countText(report.dropped_events)} later ` +
      "events were dropped. The totals and the table cover the whole run." : "";
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
  byId("timeline").hidden = chart.rows.length === 0;
}

function showLegend({ commands }) {
  for (const [heading, colors] of [["Work", KINDS], ["Commands", STAGES]]) {
    if (colors === STAGES && commands.length === 0) continue;
    byId("legend").append(element("li", "heading", heading),
      ...colors.map((color) => element("li", "", swatch(color), color)));
  }
}

function showLabels({ rows }) {
  for (const { title, bars, top, height } of rows) {
    if (!title) continue;
    const labels = bars ? [element("div", "track", title)]
      : [element("div", "band"), element("div", "group", title)];
    for (const label of labels) {
      label.title = title;
      Object.assign(label.style, { top: `${top}px`, height: `${height}px`, lineHeight: `${height}px` });
      byId("labels").append(label);
    }
  }
}

const estimatedTime = (kernel) =>
  kernel.timed_ns * Math.max(1, kernel.launches / Math.max(1, kernel.timed_launches));

function shareCell(part, total) {
  const percent = part === 0 ? 0 : 100 * part / total;
  const cell = element("td", "share", part === 0 ? "–" : `${percent.toFixed(1)}%`);
  cell.title = counted(part, "work-group", "work-groups");
  cell.style.setProperty("--share", `${percent}%`);
  return cell;
}

// The table's columns, as [heading, cell for a kernel].
function kernelColumns({ devices, kernels, profiled }) {
  const number = (text) => element("td", "", text);
  const words = (text) => element("td", "text", text);
  return [
    ["Kernel", (k) => words(k.name)],
    ["Launches", (k) => number(countText(k.launches))],
    !profiled && ["Split", (k) => number(countText(k.split_launches))],
    ...devices.map((_, i) =>
      [`Device ${deviceNumber(devices, i)}`, (k) => shareCell(k.groups[i], sum(k.groups))]),
    ["Time", (k) => number(k.timed_launches === 0 ? "–"
      : (k.timed_launches < k.launches ? "~" : "") + timeText(estimatedTime(k)))],
    ["Moved", (k) => number(bytesText(k.bytes_moved))],
    kernels.some((k) => k.verified_launches > 0) && ["Verified", (k) => k.mismatches > 0
      ? element("td", "alert", `${k.mismatches} of ${k.verified_launches} differed`)
      : number(k.verified_launches > 0 ? `${countText(k.verified_launches)} agreed` : "–")],
    !profiled && ["Merges", (k) => words(k.merges.join(", "))],
    !profiled && ["Notes", (k) => words([k.reason && `Not split: ${k.reason}`,
      k.choice !== k.reason && k.choice && `Auto: ${k.choice}`].filter(Boolean).join("\n"))],
  ].filter(Boolean);
}

function showKernels({ report }, chart) {
  byId("kernels").hidden = report.kernels.length === 0;
  if (report.kernels.length === 0) return;
  const columns = kernelColumns(report);
  const body = document.querySelector("tbody");
  for (const kernel of [...report.kernels].sort((a, b) => estimatedTime(b) - estimatedTime(a))) {
    const row = body.appendChild(element("tr", "", ...columns.map(([, cell]) => cell(kernel))));
    row.tabIndex = 0;
    row.onkeydown = (event) => { if (event.key === "Enter") row.click(); };
    row.onclick = () => {
      chart.selectedName = chart.selectedName === kernel.name ? null : kernel.name;
      body.querySelector(".selected")?.classList.remove("selected");
      row.classList.toggle("selected", chart.selectedName !== null);
      chart.invalidate();
    };
  }
  document.querySelector("thead").append(element("tr", "", ...columns.map(([heading], i) =>
    element("th", body.rows[0].cells[i].classList.contains("text") ? "text" : "", heading))));
}

function hover(chart, found, event) {
  const tooltip = byId("tooltip");
  if (found?.bar !== chart.hovered?.bar) chart.invalidate();
  chart.hovered = found;
  tooltip.hidden = !found;
  if (!found) return;
  const details = [...barDetails(found.bar), ["on", found.row.group.title]];
  tooltip.replaceChildren(element("strong", "", found.bar.name),
    element("dl", "", ...details.flatMap(([term, text, color]) =>
      [element("dt", "", swatch(color ?? "card"), term), element("dd", "", text)])));
  tooltip.style.left = tooltip.style.top = 0;
  const beside = (at, size, room) => Math.max(0, at + 16 + size < room ? at + 16 : at - 16 - size);
  Object.assign(tooltip.style, {
    left: `${beside(event.clientX, tooltip.offsetWidth, document.documentElement.clientWidth)}px`,
    top: `${beside(event.clientY, tooltip.offsetHeight, innerHeight)}px`,
  });
}

function handleInput(chart) {
  const { plot } = chart;
  const point = (event) => {
    const { left, top } = plot.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const pressed = new Map(); // The last x of each pointer that is down.
  plot.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pressed.set(event.pointerId, point(event)[0]);
    plot.setPointerCapture(event.pointerId);
    hover(chart, chart.find(...point(event)), event);
  };
  plot.onlostpointercapture = (event) => pressed.delete(event.pointerId);
  plot.onpointerleave = (event) => { if (event.pointerType !== "touch") hover(chart, null); };
  plot.onpointermove = (event) => {
    if (!pressed.has(event.pointerId)) return hover(chart, chart.find(...point(event)), event);
    const [x] = point(event);
    const before = pressed.get(event.pointerId);
    const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
    const apart = (finger) => Math.max(20, Math.abs(finger - other));
    if (other === undefined) chart.pan(before - x);
    else chart.zoom(apart(x) / apart(before), other);
    pressed.set(event.pointerId, x);
    hover(chart, null);
  };
  plot.ondblclick = (event) => {
    const bar = chart.find(...point(event))?.bar;
    if (!bar) return chart.zoom(2, point(event)[0]);
    const span = Math.max(SHORTEST_VIEW, 1.2 * (bar.end - bar.start));
    chart.show((bar.start + bar.end - span) / 2, span);
  };
  plot.addEventListener("wheel", (event) => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.ctrlKey || event.metaKey)
      chart.zoom(2 ** Math.max(-1, Math.min(1, -event.deltaY * unit / 100)), point(event)[0]);
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      chart.pan((event.deltaX || event.deltaY) * unit);
    else return;
    event.preventDefault();
    hover(chart, null);
  }, { passive: false });

  const keys = {
    "+": () => chart.zoom(2),
    "=": () => chart.zoom(2),
    "-": () => chart.zoom(0.5),
    "0": () => chart.show(0, chart.length),
    ArrowLeft: () => chart.pan(-plot.clientWidth / 5),
    ArrowRight: () => chart.pan(plot.clientWidth / 5),
  };
  document.onkeydown = (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]?.();
  };
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  byId("fit").onclick = keys["0"];
  window.onscroll = window.onresize = () => chart.invalidate();
  new ResizeObserver(() => chart.invalidate()).observe(plot);
}

function followTheme(chart) {
  const setDark = (dark) => {
    document.documentElement.classList.toggle("dark", dark);
    chart.invalidate();
  };
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.onchange = () => setDark(system.matches);
  byId("theme").onclick = () => setDark(!document.documentElement.classList.contains("dark"));
  setDark(system.matches);
}

const { recording } = JSON.parse(byId("data").textContent);
const chart = new Chart([...deviceGroups(recording), ...queueGroups(recording)], {
  plot: byId("plot"),
  canvas: byId("bars"),
  axis: byId("axis"),
  onView: ({ span }) => { byId("range").textContent = `${timeText(span)} in view`; },
});
followTheme(chart);
showTotals(recording, chart);
showLegend(recording);
showLabels(chart);
showKernels(recording, chart);
handleInput(chart);
