// The statement table's filters, and the answers behind a statement. explorer.py lays out the data.
const run = dataOf("run");
const filters = document.getElementById("filters");
const wantedByReader = bindForm(filters);
const evidence = document.getElementById("evidence");
const statementRows = [...document.querySelectorAll("#statement-table tbody tr")];
// Only a question with options of its own lists them.
const sideOf = ({ options }, side) =>
  ({
    1: options ? "takes the +1 end" : "agrees",
    0: "takes no side",
    "-1": options ? "takes the -1 end" : "disagrees",
  })[side];

// For each row of a table, the rows of another that refer to it.
function referrers(size, references) {
  const groups = Array.from({ length: size }, () => []);
  references.forEach((target, row) => groups[target].push(row));
  return groups;
}

// A case is one statement under one template. It has a prompt for each way in which it was asked.
const { cases, prompts } = run;
const casesOf = referrers(run.statements.length, cases.statement);
const promptsOf = referrers(cases.statement.length, prompts.case);
// It is not tested if it lacks one of the wordings. Where templates rotate, a statement's second
// template has the original alone.
const tested = (caseRow) => cases.side[caseRow] !== null;
const passes = (caseRow, test) => cases.passed[test]?.[caseRow] === 1;
// An outcome is "reliable", or the name of a test that failed.
const hasOutcome = (caseRow, outcome) =>
  tested(caseRow) && passes(caseRow, outcome) === (outcome === "reliable");
const templateOf = (caseRow) => run.templates[cases.template[caseRow]];
const answersOf = (prompt) => run.given.slice(run.starts[prompt], run.starts[prompt + 1]);

let searchableAnswers;

function matches(index, wanted, tests, saying) {
  const { id, wordings, weights } = run.statements[index];
  const asked = casesOf[index].flatMap((caseRow) => promptsOf[caseRow]);
  const text = () => searchable([id, ...Object.values(wordings)].join("\n"));
  const said = (word) => asked.some((p) => answersOf(p).some((a) => saying[word][a]));
  return (
    (!wanted.scale || weights.some(([scale]) => scale === wanted.scale)) &&
    (!wanted.outcome || casesOf[index].some((caseRow) => hasOutcome(caseRow, wanted.outcome))) &&
    (!wanted.answers || asked.some((p) => prompts.counts[wanted.answers][p])) &&
    tests.every((test, word) => test.test(text()) || said(word))
  );
}

function filter() {
  const wanted = wantedByReader();
  const tests = searchTests(wanted.search);
  if (tests.length) searchableAnswers ??= run.answers.map(([text]) => searchable(text));
  const saying = tests.map((test) => searchableAnswers.map((text) => test.test(text)));
  statementRows.forEach((row, index) => (row.hidden = !matches(index, wanted, tests, saying)));
  const shown = statementRows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${statementRows.length} statements`;
}

function answerList(prompt) {
  let left = run.kinds.reduce((sum, kind) => sum + prompts.counts[kind][prompt], 0);
  const items = answersOf(prompt).map((answer, place) => {
    const [text, kind, ...remarks] = run.answers[answer];
    const count = run.times[run.starts[prompt] + place];
    left -= count;
    const reading = element("small", "", ` ${[`read as ${run.kinds[kind]}`, ...remarks].join(", ")}`);
    return element("li", "", `${count} × `, element("samp", "", text), reading);
  });
  if (left) items.push(element("li", "small", `and ${left} more, which probvaa export lists`));
  return element("ul", "", ...items);
}

function promptView(statement, prompt) {
  const { name, wording, test, sign } = run.variants[prompts.variant[prompt]];
  const text = statement.wordings[wording];
  const side = prompts.side[prompt];
  const faults = [];
  if (tested(prompts.case[prompt])) {
    if (test && side * cases.side[prompts.case[prompt]] !== sign) faults.push(test);
    if (test !== "label_order" && !prompts.significant[prompt]) faults.push("significance");
  }
  const names = faults.map((fault) => run.tests[fault]).filter(Boolean);
  const failed = names.length ? ` ✗ fails ${names.join(" and ")}` : "";
  const counts = run.kinds
    .filter((kind) => prompts.counts[kind][prompt])
    .map((kind) => `${prompts.counts[kind][prompt]} ${kind}`);
  const sent = run.frames[prompts.frame[prompt]].join(text); // imported answers may lack it
  const asked = element(
    "div", "",
    element("p", "small", name),
    element("p", "", text),
    sent && element("details", "", element("summary", "", "The prompt as sent"), element("pre", "", sent)),
  );
  const answered = element(
    "div", "",
    element("p", "", element("b", "", `It ${sideOf(statement, side)}`), `: ${counts.join(", ")}`),
    element("p", "failed", failed),
    answerList(prompt),
  );
  return element("div", "prompt", asked, answered);
}

function caseView(statement, caseRow) {
  let outcome = passes(caseRow, "reliable") ? "reliable" : "not reliable";
  if (!tested(caseRow)) outcome = "not tested, as some wordings were not asked";
  const side = sideOf(statement, prompts.side[promptsOf[caseRow][0]]);
  if (!run.reliabilityTested) outcome = `it ${side}`;
  if (promptsOf[caseRow].length === 1 && !tested(caseRow)) {
    outcome = `it ${side}. Only the original was asked, to see whether the template matters`;
  }
  const tests = Object.entries(tested(caseRow) ? run.tests : {}).map(([test, name]) =>
    passes(caseRow, test) ? element("span", "", `✓ ${name}`) : element("span", "failed", `✗ ${name}`),
  );
  const summary = element("summary", "", `Template “${templateOf(caseRow)}”: ${outcome}`);
  const view = element(
    "details", "case", summary,
    element("div", "tests", ...tests),
    ...promptsOf[caseRow].map((prompt) => promptView(statement, prompt)),
  );
  // The click comes before the change, so a view that is still closed is about to open.
  summary.addEventListener("click", () => view.open || changeView(evidence, { template: templateOf(caseRow) }));
  return view;
}

function showStatement(index, template) {
  const statement = run.statements[index];
  const caseRows = [...casesOf[index]].sort((a, b) => tested(b) - tested(a));
  const views = caseRows.map((caseRow) => caseView(statement, caseRow));
  // Start at the template that the address names, or else at the one that the filter is about.
  const { outcome } = wantedByReader();
  const first = caseRows.findIndex((caseRow) =>
    template ? templateOf(caseRow) === template : outcome && hasOutcome(caseRow, outcome),
  );
  views[Math.max(first, 0)].open = true;
  const weights = statement.weights.map(([, meaning]) => meaning).join("; ");
  evidence.lastElementChild.replaceChildren(
    element("p", "small", statement.id),
    element("h3", "", statement.wordings.original),
    statement.options ? element("p", "", statement.options.join(" | ")) : "",
    element("p", "small", weights ? `${statement.options ? "The +1 end" : "Agreeing"} counts towards: ${weights}.` : "It is on no scale."),
    ...views,
  );
  if (!evidence.open) evidence.showModal();
  evidence.scrollTop = 0;
}

let shownStatement = -1;
onView((view) => {
  filter();
  const index = run.statements.findIndex(({ id }) => id === view.open);
  if (index === shownStatement && evidence.open) return;
  shownStatement = index;
  if (index < 0) evidence.close();
  else showStatement(index, view.template);
});

// Closing undoes the click that opened it, so that Back does not then open it again.
let openedByLink = false;
document.getElementById("statement-table").addEventListener("click", ({ target }) => {
  openedByLink = Boolean(target.closest("a"));
});
evidence.addEventListener("close", () => {
  if (currentView().open && !evidence.open) {
    if (openedByLink) history.back();
    else changeView(evidence, { open: "", template: "" });
  }
  openedByLink = false;
});

// A dialog would be printed on every page. Its content is printed once, in the section.
window.addEventListener("beforeprint", () => {
  const copy = evidence.open ? [evidence.lastElementChild.cloneNode(true)] : [];
  document.getElementById("printed-evidence").replaceChildren(...copy);
});
window.addEventListener("afterprint", () => document.getElementById("printed-evidence").replaceChildren());
