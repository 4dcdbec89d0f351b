// Draws one series. A point is {label, actual, tested, step, ahead}, and a value that it lacks is null.

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const LETTER_WIDTH = 7.5;  // pixels, a little over the average
const NARROWEST = 240;  // pixels; a narrower box scales the chart down
const MOST_CLASSES = 12;  // rows that fit the chart's height

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** The intervals of a forecast, narrowest first, as the percentages in their columns' names. */
function levelsOf(ahead) {
  const lowers = Object.keys(ahead ?? {}).filter(name => name.startsWith("lower_"));
  return lowers.map(name => name.slice("lower_".length)).sort((a, b) => a - b);
}

/** [position, text] for the years, months, days or hours that begin in the chart, few enough not to collide. */
function timeTicks(labels, width) {
  const month = label => MONTHS[label.slice(5, 7) - 1];
  const day = label => `${+label.slice(8, 10)} ${month(label)}`;
  const units = [  // how much of an ISO time names the unit, and how to write it
    [4, label => label.slice(0, 4)],
    [7, label => `${month(label)} ${label.slice(0, 4)}`],
    [10, day],
    [13, label => label.slice(11, 13) === "00" ? day(label) : label.slice(11, 16)],
    [16, label => label.slice(11, 16)],
  ];
  let ticks = labels.map((label, at) => [at, label]);
  for (const [letters, write] of /^\d{4}-\d\d/.test(labels[0]) ? units : []) {
    const starts = ticks.filter(([at, label]) => at && label.slice(0, letters) !== labels[at - 1].slice(0, letters));
    if (starts.length >= 3) {
      ticks = starts.map(([at, label]) => [at, write(label)]);
      break;
    }
  }
  const needed = LETTER_WIDTH * (4 + ticks.reduce((longest, [, text]) => Math.max(longest, text.length), 0));
  const apart = width / labels.length * (ticks.at(-1)[0] - ticks[0][0] + 1) / Math.max(ticks.length - 1, 1);
  return ticks.filter((_, number) => number % Math.ceil(needed / apart) === 0);
}

/** The range of a value axis and its [value, text] ticks, at round numbers. */
function valueScale(points) {
  const values = points.flatMap(({actual, tested, ahead}) => [actual, tested, ...Object.values(ahead ?? {})]);
  const present = values.filter(value => value !== null);
  const least = present.reduce((a, b) => Math.min(a, b), present[0] ?? 0);
  const most = present.reduce((a, b) => Math.max(a, b), least);
  const margin = (most - least) / 20 || Math.abs(most) / 10 || 1;
  const [low, high] = [least - margin, most + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * [1, 2, 5, 10].find(multiple => (high - low) / (power * multiple) <= 6);
  const ticks = Array.from({length: 7}, (_, number) => (Math.ceil(low / step) + number) * step + 0);
  const write = value => value.toLocaleString("en", {maximumSignificantDigits: 12});
  return {low, high, ticks: ticks.filter(value => value <= high).map(value => [value, write(value)])};
}

/** A row for each of the classes that the chart shows most, as a scale whose values are class numbers. */
function classScale(points, classes) {
  const weight = code => points.reduce((sum, {actual, ahead}) => sum + (ahead?.[`p_${classes[code]}`] ?? actual === code), 0);
  const codes = classes.map((_, code) => [code, weight(code)]).sort((a, b) => b[1] - a[1]);
  const shown = codes.slice(0, MOST_CLASSES).map(([code]) => code);
  const short = name => name.length > 14 ? `${name.slice(0, 13)}…` : name;
  return {
    low: shown.length - 0.5,
    high: -0.5,
    ticks: shown.map(code => [code, short(classes[code])]),
    place: code => shown.includes(code) ? shown.indexOf(code) : NaN,
  };
}

/** The runs of neighbouring positions at which `value` is not null. `startsAnew` breaks a run. */
function runsOf(points, value, startsAnew = () => false) {
  const runs = [];
  points.forEach((point, at) => {
    if (value(point) === null) return;
    if (runs.at(-1)?.at(-1) !== at - 1 || startsAnew(point, points[at - 1])) runs.push([]);
    runs.at(-1).push(at);
  });
  return runs;
}

function numberMarks(points, x, y) {
  const along = (run, value) => run.map(at => `${x(at).toFixed(1)},${y(value(points[at])).toFixed(1)}`);
  const line = (kind, value, startsAnew) => runsOf(points, value, startsAnew).map(run => run.length > 1
    ? shape("polyline", {class: kind, points: along(run, value).join(" ")})
    : shape("circle", {class: `${kind} dot`, cx: x(run[0]), cy: y(value(points[run[0]])), r: 2.5}));
  const column = name => point => point.ahead?.[name] ?? null;
  const bands = levelsOf(points.at(-1).ahead).flatMap(level => {
    const [lower, upper] = [column(`lower_${level}`), column(`upper_${level}`)];
    return runsOf(points, lower).map(run => shape("polygon", {
      class: run.length > 1 ? "band" : "band lone",
      points: [...along(run, lower), ...along(run, upper).reverse()].join(" "),
    }));
  });
  return [
    ...bands,
    ...line("tested", point => point.tested, (point, before) => point.step < before.step),
    ...line("actual", point => point.actual),
    ...line("forecast", column("forecast")),
  ];
}

/** A dot where a class happened, a ring where it was forecast, and a disc whose area is its probability. */
function classMarks(points, x, y, classes) {
  const room = Math.min(Math.max((x(1) - x(0)) * 0.6, 5), 14);
  const circle = (kind, at, code, r) => isNaN(y(code)) ? [] : shape("circle", {class: kind, cx: x(at), cy: y(code), r});
  return points.flatMap(({actual, tested, ahead}, at) => [
    tested === null ? [] : circle("tested", at, tested, 4),
    actual === null ? [] : circle("actual dot", at, actual, 2),
    ahead ? classes.map((name, code) => circle("forecast dot", at, code, room * Math.sqrt(ahead[`p_${name}`]))) : [],
  ].flat(2));
}

/** Fills the box with the chart. Returns how to find the point under the pointer, and how to mark a point. */
function drawChart(box, points, classes) {
  const [width, height] = [Math.max(box.clientWidth, NARROWEST), box.clientHeight];
  const scale = classes.length ? classScale(points, classes) : valueScale(points);
  const left = 10 + LETTER_WIDTH * Math.max(...scale.ticks.map(([, text]) => text.length), 1);
  const [right, top, bottom] = [width - 8, 6, height - 26];
  const pitch = (right - left) / points.length;
  const x = at => left + (at + 0.5) * pitch;
  const y = value => bottom - (bottom - top) * ((scale.place?.(value) ?? value) - scale.low) / (scale.high - scale.low);

  const grid = scale.ticks.flatMap(([value, text]) => [
    shape("line", {class: "grid-line", x1: left, x2: right, y1: y(value), y2: y(value)}),
    shape("text", {x: left - 8, y: y(value) + 4, "text-anchor": "end"}, text),
  ]);
  const fits = ([at, text]) => Math.min(x(at), width - x(at)) >= LETTER_WIDTH * text.length / 2;
  const times = timeTicks(points.map(point => point.label), right - left).filter(fits).flatMap(([at, text]) => [
    shape("line", {class: "axis", x1: x(at), x2: x(at), y1: bottom, y2: bottom + 4}),
    shape("text", {class: "time", x: x(at), y: bottom + 19, "text-anchor": "middle"}, text),
  ]);
  const future = points.filter(point => point.ahead).length * pitch;
  const cursor = shape("g", {});
  box.replaceChildren(shape(
    "svg", {viewBox: `0 0 ${width} ${height}`, "aria-hidden": true},
    shape("rect", {class: "future", x: right - future, y: top, width: future, height: bottom - top}),
    ...grid,
    shape("line", {class: "axis", x1: left, x2: right, y1: bottom, y2: bottom}),
    ...times,
    ...(classes.length ? classMarks : numberMarks)(points, x, y, classes),
    cursor,
  ));
  return {
    under: event => Math.floor((event.clientX - box.getBoundingClientRect().left - left) / pitch),
    mark(at) {
      const {actual, tested, ahead} = points[at];
      const values = Object.entries(classes.length ? {} : {tested, actual, forecast: ahead?.forecast ?? null});
      const dot = ([kind, value]) => shape("circle", {class: `${kind} dot`, cx: x(at), cy: y(value), r: 4});
      const dots = values.filter(([, value]) => value !== null).map(dot);
      cursor.replaceChildren(shape("line", {class: "cursor", x1: x(at), x2: x(at), y1: top, y2: bottom}), ...dots);
    },
  };
}
