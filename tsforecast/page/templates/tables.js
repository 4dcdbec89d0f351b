// Sorting, the sign that a table is larger than its box, and the download.

const byId = id => document.getElementById(id);
const names = new Intl.Collator("en", {numeric: true});  // so that store 9 comes before store 10

/** A new element. Strings among its children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function gunzipped(base64) {
  const bytes = Uint8Array.from(atob(base64), letter => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function sortRows(table, heading) {
  const reversed = {ascending: "descending", descending: "ascending"};
  const order = reversed[heading.ariaSort] ?? heading.dataset.first ?? "ascending";
  for (const other of heading.parentElement.cells) other.ariaSort = other === heading ? order : null;
  const column = heading.cellIndex;
  const sign = order === "ascending" ? 1 : -1;
  const key = row => column ? row.cells[column].dataset.value : row.cells[0].firstChild.textContent;
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === "" || b === "") return (a === "") - (b === "");  // undefined scores stay last
    return sign * (column ? a - b : names.compare(a, b));
  });
  table.tBodies[0].append(...rows);
  table.dispatchEvent(new Event("sorted"));
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortRows(table, heading));
}

for (const box of document.querySelectorAll(".scroll")) {
  const [down, sideways] = box.nextElementSibling.children;
  const watcher = new ResizeObserver(() => {
    down.hidden = box.scrollHeight <= box.clientHeight + 1;
    sideways.hidden = box.scrollWidth <= box.clientWidth + 1;
  });
  watcher.observe(box);
  watcher.observe(box.firstElementChild);
}

// A large forecast is stored gzipped. Without scripts the link still gives that file.
const link = byId("download");
if (link?.download.endsWith(".gz")) {
  gunzipped(link.href.split(",")[1]).blob().then(csv => {
    link.href = URL.createObjectURL(new Blob([csv], {type: "text/csv"}));
    link.download = "forecast.csv";
  });
}
