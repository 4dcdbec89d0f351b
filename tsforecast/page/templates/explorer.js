// Finding a series, and reading its values. page/series.py packs the data.

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const FIRST_ROWS = 10;
const MORE_ROWS = 50;
const MOST_SUGGESTIONS = 12;
const MOST_READ_CLASSES = 5;

const data = await gunzipped(byId("series-data").textContent).json();
const classes = data.classes;
const seriesTable = byId("series-table");
const shown = {series: null, points: [], at: 0, chart: null};

function pointsOf(series) {
  const unscaled = (whole, decimals = series.decimals) => whole === null ? null : whole / 10 ** decimals;
  const past = series.actual.map((whole, at) => ({
    actual: unscaled(whole, series.actualDecimals),
    tested: unscaled(series.tested[at]),
    step: series.steps[at],
  }));
  const future = (series.ahead.forecast ?? []).map((forecast, at) => {
    const columns = Object.entries(series.ahead).map(([name, wholes]) => {
      const base = /^(lower|upper)_/.test(name) ? forecast : 0;  // bounds are packed as distances from the forecast
      return [name, wholes[at] === null ? null : unscaled(wholes[at] + base)];
    });
    return {actual: null, tested: null, ahead: Object.fromEntries(columns)};
  });
  return [...past, ...future].map((point, at) => ({...point, label: data.labels[series.firstLabel + at]}));
}

function valueText(value, decimals = shown.series.decimals) {
  if (value === null) return "–";
  if (classes.length) return classes[value];
  if (decimals < 0 || decimals > 12) return value.toPrecision(6);
  return value.toLocaleString("en", {minimumFractionDigits: decimals, maximumFractionDigits: decimals});
}

const shareText = share => share.toLocaleString("en", {style: "percent", maximumFractionDigits: share < 0.02 ? 1 : 0});

function weekdayOf(label) {
  const weekday = data.weekdays && WEEKDAYS[new Date(label.slice(0, 10)).getUTCDay()];
  return weekday ? `${weekday} ` : "";
}

/** [name, text] for each figure of a point. */
function readings({actual, tested, step, ahead}) {
  if (!ahead) {
    const test = [`test forecast, ${step} ${step === 1 ? "step" : "steps"} ahead`, valueText(tested)];
    return [["actual", valueText(actual, shown.series.actualDecimals)], ...(tested === null ? [] : [test])];
  }
  const range = level => `${valueText(ahead[`lower_${level}`])} to ${valueText(ahead[`upper_${level}`])}`;
  const likeliest = classes.toSorted((a, b) => ahead[`p_${b}`] - ahead[`p_${a}`]).slice(0, MOST_READ_CLASSES);
  return [
    ["forecast", valueText(ahead.forecast)],
    ...levelsOf(ahead).map(level => [`${level}% range`, range(level)]),
    ...likeliest.map(name => [name, shareText(ahead[`p_${name}`])]),
  ];
}

function read(at) {
  shown.at = Math.min(Math.max(at, 0), shown.points.length - 1);
  const point = shown.points[shown.at];
  const figures = readings(point).map(([name, text]) => element("span", {}, `${name} `, element("b", {}, text), " "));
  byId("readout").replaceChildren(element("strong", {}, weekdayOf(point.label), point.label, " "), ...figures);
  shown.chart.mark(shown.at);
}

function redraw() {
  shown.chart = drawChart(byId("chart"), shown.points, classes);
  read(shown.at);
}

function showKey() {
  const ahead = shown.points.at(-1).ahead;
  const entries = [
    ["actual", "actual"],
    shown.points.some(point => point.tested !== null) && ["tested", "test forecasts"],
    ahead && ["forecast", classes.length ? "probability" : "forecast"],
    ...levelsOf(ahead).map((level, rank) => [rank ? "band wide" : "band", `${level}% range`]),
  ];
  byId("key").replaceChildren(...entries.filter(Boolean).map(([className, text]) => element("span", {className}, text)));
}

function showTable() {
  const table = byId("forecast-table");
  if (!table) return;
  const columns = [...table.tHead.rows[0].cells].slice(1).map(heading => heading.dataset.column);
  const text = (name, value) => classes.length && name !== "forecast" ? shareText(value) : valueText(value);
  const rows = document.createDocumentFragment();
  for (const {label, ahead} of shown.points.filter(point => point.ahead)) {
    const cells = columns.map(name => element("td", {}, text(name, ahead[name])));
    rows.append(element("tr", {}, element("th", {scope: "row"}, element("i", {}, weekdayOf(label)), label), ...cells));
  }
  table.tBodies[0].replaceChildren(rows);
}

function showScores(place) {
  const row = seriesTable.querySelector(`tr[data-series="${place}"]`);
  const headings = [...seriesTable.tHead.querySelectorAll("button")];
  const figure = cell => {
    const {textContent, title} = headings[cell.cellIndex];
    return element("div", {title}, element("dt", {}, textContent), element("dd", {}, cell.textContent));
  };
  byId("series-name").replaceChildren(nameOf(row), ...[...row.querySelectorAll("small")].map(tag => tag.cloneNode(true)));
  byId("series-scores").replaceChildren(...[...row.querySelectorAll("td")].map(figure));
  seriesTable.querySelector("tr.chosen")?.classList.remove("chosen");
  row.classList.add("chosen");
  for (const chip of document.querySelectorAll(".chip[data-series]")) chip.ariaPressed = +chip.dataset.series === place;
}

function showHistory() {
  const all = pointsOf(shown.series);
  const past = shown.series.actual.length;
  const first = byId("whole").ariaPressed === "true" ? 0 : Math.max(past - data.recent, 0);
  byId("whole").hidden = past <= data.recent;
  Object.assign(shown, {points: all.slice(first), at: past - first});
  redraw();
  showKey();
}

function show(place) {
  shown.series = data.series[place];
  showHistory();
  showTable();
  if (seriesTable) showScores(place);
}

const nameOf = row => row.cells[0].firstChild.textContent;

function enableReading() {
  const box = byId("chart");
  for (const kind of ["pointermove", "pointerdown"]) box.addEventListener(kind, event => read(shown.chart.under(event)));
  box.addEventListener("keydown", event => {
    const steps = {ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity}[event.key];
    if (!steps || event.altKey || event.metaKey) return;
    event.preventDefault();
    read(shown.at + steps);
  });
  byId("whole").addEventListener("click", ({target}) => {
    target.ariaPressed = target.ariaPressed !== "true";
    showHistory();
  });
  new ResizeObserver(redraw).observe(box);
}

function enableFinding() {
  const search = byId("search");
  const folded = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
  const keys = new Map([...seriesTable.tBodies[0].rows].map(row => [row, folded(nameOf(row))]));
  let room = FIRST_ROWS;

  /** Shows the first rows that hold every word of the search, and returns all that do. */
  function list() {
    const words = folded(search.value).split(/\s+/);
    const rows = [...seriesTable.tBodies[0].rows];
    const matches = rows.filter(row => words.every(word => keys.get(row).includes(word)));
    const listed = new Set(matches.slice(0, room));
    for (const row of rows) row.hidden = !listed.has(row);
    byId("more").hidden = matches.length <= room;
    byId("more").textContent = `Show more (${listed.size} of ${matches.length.toLocaleString("en")} listed)`;
    return matches;
  }

  function find() {
    room = FIRST_ROWS;
    const matches = list();
    const wanted = folded(search.value);
    const distance = row => nameOf(row) === search.value ? -1 : keys.get(row).length;
    const closest = wanted ? matches.toSorted((a, b) => distance(a) - distance(b)) : [];
    const suggestions = closest.slice(0, MOST_SUGGESTIONS).map(row => element("option", {value: nameOf(row)}));
    byId("suggestions").replaceChildren(...suggestions);
    const outcome = ["No series on this page matches.", "1 series matches."][matches.length];
    byId("found").textContent = wanted ? outcome ?? `${matches.length.toLocaleString("en")} series match.` : "";
    if (closest.length) show(+closest[0].dataset.series);
  }

  search.addEventListener("input", find);
  search.addEventListener("keydown", event => event.key === "Enter" && byId("chart").focus());
  seriesTable.addEventListener("sorted", list);
  byId("more").addEventListener("click", () => {
    room += MORE_ROWS;
    list();
  });
  for (const chip of document.querySelectorAll(".chip[data-series]")) {
    chip.addEventListener("click", () => show(+chip.dataset.series));
  }
  seriesTable.tBodies[0].addEventListener("click", ({target}) => {
    show(+target.closest("tr").dataset.series);
    byId("chart").focus({preventScroll: true});
    byId("view").scrollIntoView();
  });
  seriesTable.parentElement.classList.remove("tall");
  list();
}

byId("picture").remove();
for (const part of document.querySelectorAll(".needs-script")) part.hidden = false;
show(0);
enableReading();
if (seriesTable) enableFinding();
