const board = document.getElementById("leaderboard");
const headings = [...board.tHead.rows[0].cells];
headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  headings.forEach(other => other.removeAttribute("aria-sort"));
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...board.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map(row => row.cells[column].dataset.value);
    if (a === "" || b === "") return (a === "") - (b === "");  // undefined scores stay last
    return sign * (column ? a - b : a.localeCompare(b));
  });
  board.tBodies[0].append(...rows);
}));

// A large forecast is stored gzipped. Without scripts the link still gives that file.
const link = document.getElementById("download");
if (link?.download.endsWith(".gz")) {
  const bytes = Uint8Array.from(atob(link.href.split(",")[1]), letter => letter.charCodeAt(0));
  new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).blob().then(csv => {
    link.href = URL.createObjectURL(new Blob([csv], {type: "text/csv"}));
    link.download = "forecast.csv";
  });
}
