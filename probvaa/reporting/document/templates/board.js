// A leaderboard's search: it hides the rows whose model's name does not match.
const searched = bindForm(document.getElementById("search"));
const boardRows = [...document.querySelectorAll(":is(#ranking, #models) tbody tr")];
const nameColumn = document.getElementById("ranking") ? 1 : 0;

onView(() => {
  const tests = searchTests(searched().search);
  for (const row of boardRows) {
    row.hidden = !tests.every((test) => test.test(searchable(row.cells[nameColumn].textContent)));
  }
  const shown = boardRows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = tests.length ? `${shown} of ${boardRows.length} rows` : "";
});
