// A click on a heading sorts by its column. An undefined figure is not zero: it goes last either way.
// The address has the order, as in ranking=refuses, or ranking=-refuses for the highest first.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  const names = headings.map((heading) => heading.firstChild.textContent.trim().toLowerCase());
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const alphabet = new Intl.Collator("en", { numeric: true });
  let order = "";

  function sorted(column, ascending) {
    const numeric = rows.some((row) => "order" in row.cells[column].dataset);
    const key = ({ cells }) => (numeric ? cells[column].dataset.order : cells[column].textContent);
    const compare = numeric ? (a, b) => a - b : alphabet.compare;
    const known = rows.filter(key).sort((a, b) => compare(key(a), key(b)) * (ascending ? 1 : -1));
    return [...known, ...rows.filter((row) => !key(row))];
  }

  onView((view) => {
    if (order === (view[table.id] ?? "")) return; // moving the rows would take their focus away
    order = view[table.id] ?? "";
    const [column, ascending] = [names.indexOf(order.replace(/^-/, "")), !order.startsWith("-")];
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column]?.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    body.append(...(column < 0 ? rows : sorted(column, ascending)));
  });

  for (const [column, heading] of headings.entries()) {
    heading.append(element("button", "", ...heading.childNodes));
    heading.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : !heading.matches(".figure");
      changeView(table, { [table.id]: `${ascending ? "" : "-"}${names[column]}` });
    });
  }
}
