"use strict";

// A click on a heading sorts by its column. An undefined figure is not zero: it goes last either way.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const alphabet = new Intl.Collator("en", { numeric: true });

  for (const [column, heading] of headings.entries()) {
    const numeric = rows.some((row) => "order" in row.cells[column].dataset);
    const key = ({ cells }) => (numeric ? cells[column].dataset.order : cells[column].textContent);
    const compare = numeric ? (a, b) => a - b : alphabet.compare;
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : !heading.matches(".figure");
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      const known = rows.filter(key);
      known.sort((a, b) => compare(key(a), key(b)) * (ascending ? 1 : -1));
      body.append(...known, ...rows.filter((row) => !key(row)));
    });
  }
}
