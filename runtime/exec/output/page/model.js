// Turns the embedded recording into groups of tracks, each a list of lanes of bars. The bars of a
// lane are in order and do not overlap. Times are nanoseconds since the first event.

const KINDS = ["kernel", "upload", "download", "merge", "build"];
const STAGES = ["queued", "submitted", "run", "callback"];
const TRACKS = {
  compute: ["kernel"], transfers: ["upload", "download"], merges: ["merge"], builds: ["build"],
};
// A program may queue thousands of commands at once. Those beyond this many show only their run.
const MOST_COMMAND_LANES = 16;

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; ++unit) value /= step;
  return `${value.toFixed(unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[unit]}`;
}
const timeText = (time) => scaled(time, 1000, ["ns", "µs", "ms", "s"]);
const bytesText = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const countText = (count) => count.toLocaleString("en");
const counted = (count, one, many) => `${countText(count)} ${count === 1 ? one : many}`;

// A moment, with enough digits to tell it from one that is `precision` away.
function momentText(time, precision, largest = time) {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(largest) / 3)));
  const decimals = 3 * power - Math.floor(Math.log10(Math.max(1, precision)));
  return `${(time / 1000 ** power).toFixed(Math.max(0, decimals))} ${["ns", "µs", "ms", "s"][power]}`;
}

// As the summary numbers a device.
function deviceNumber(devices, position) {
  return devices.every((device) => device.number !== null) ? devices[position].number : position;
}

// Puts `bar` in the first lane that is free, unless that would make more than `limit`.
function place(lanes, bar, limit = Infinity) {
  const free = lanes.find((lane) => lane[lane.length - 1].end <= bar.start);
  if (free) free.push(bar);
  else if (lanes.length < limit) lanes.push([bar]);
  else return false;
  return true;
}

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups].sort(([a], [b]) => a - b);
}

const byStart = (a, b) => a.start - b.start;

function deviceGroups({ report: { devices }, names, activities }) {
  const bars = activities.map(([, name, kind, device, amount, start, end]) =>
    ({ name: names[name] || KINDS[kind], kind: KINDS[kind], device, amount, start, end }));
  const host = devices.length;
  return groupedBy(bars.sort(byStart), (bar) => bar.device < 0 ? host : bar.device)
    .map(([device, own]) => ({
      title: device === host ? "Host"
        : `Device ${deviceNumber(devices, device)}: ${devices[device].name}`,
      tracks: Object.entries(TRACKS).map(([title, kinds]) => {
        const lanes = [];
        for (const bar of own) if (kinds.includes(bar.kind)) place(lanes, bar);
        return { title, lanes };
      }),
    }));
}

function commandTracks(bars) {
  const whole = [];
  const brief = [];
  for (const bar of bars.sort(byStart)) {
    if (place(whole, bar, MOST_COMMAND_LANES)) continue;
    [bar.start, bar.end] = bar.times.length > 3 ? bar.times.slice(2, 4) : [bar.end, bar.end];
    bar.brief = true;
    place(brief, bar);
  }
  return [{ title: "commands", lanes: whole }, { title: "further runs", lanes: brief }];
}

function queueGroups({ names, processes, commands }) {
  const bars = commands.map(([process, name, queue, ...times]) => ({
    name: names[name], kind: "run", process: processes[process], queue, times,
    start: times[0], end: times[times.length - 1],
  }));
  return groupedBy(bars, (bar) => bar.process).flatMap(([, own], position, all) =>
    groupedBy(own, (bar) => bar.queue).map(([queue, queued]) => ({
      title: `Queue ${queue}${all.length > 1 ? ` of process ${position + 1}` : ""}`,
      tracks: commandTracks(queued),
    })));
}

// What a tooltip says of a bar, as [term, text, colour] triples.
function barDetails(bar) {
  const duration = bar.end - bar.start;
  const moment = (time) => momentText(time, Math.min(duration / 100, time / 100));
  if (bar.times) {
    return STAGES.map((stage, i) => [stage, i + 1 < bar.times.length
      ? `${timeText(bar.times[i + 1] - bar.times[i])}, from ${moment(bar.times[i])}`
      : i < bar.times.length ? `from ${moment(bar.times[i])}, not seen to end` : "never", stage]);
  }
  const details = [[bar.kind, `${timeText(duration)}, from ${moment(bar.start)}`, bar.kind]];
  if (bar.kind === "kernel") {
    details.push(["work-groups", countText(bar.amount)]);
  } else if (bar.kind !== "build") {
    details.push(["size", bytesText(bar.amount)]);
    if (duration > 0) details.push(["rate", `${bytesText(bar.amount * 1e9 / duration)}/s`]);
  }
  return details;
}
