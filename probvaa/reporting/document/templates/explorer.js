// The statement table's filters, and the answers behind a statement. explorer.py lays out the data.
// Text enters the page only as text nodes, so a model's answer cannot act as HTML.
const run = JSON.parse(document.getElementById("run").textContent);
const filters = document.getElementById("filters");
const evidence = document.getElementById("evidence");
const statementRows = [...document.getElementById("statement-table").tBodies[0].rows];
const SIDES = { 1: "agrees", 0: "takes no side", "-1": "disagrees" };

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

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
const passes = (caseRow, test) => cases.passed[test][caseRow] === 1;
// An outcome is "reliable", or the name of a test that failed.
const hasOutcome = (caseRow, outcome) =>
  tested(caseRow) && passes(caseRow, outcome) === (outcome === "reliable");
const answersOf = (prompt) => run.given.slice(run.starts[prompt], run.starts[prompt + 1]);

function matches(index, wanted, words, saying) {
  const { id, wordings, weights } = run.statements[index];
  const asked = casesOf[index].flatMap((caseRow) => promptsOf[caseRow]);
  const text = [id, ...Object.values(wordings)].join("\n").toLowerCase();
  const said = (word) => asked.some((p) => answersOf(p).some((a) => saying[word][a]));
  return (
    (!wanted.scale || weights.some(([scale]) => scale === wanted.scale)) &&
    (!wanted.outcome || casesOf[index].some((caseRow) => hasOutcome(caseRow, wanted.outcome))) &&
    (!wanted.answers || asked.some((p) => prompts.counts[wanted.answers][p])) &&
    words.every((word, w) => text.includes(word) || said(w))
  );
}

function filter() {
  const wanted = Object.fromEntries(new FormData(filters));
  const words = wanted.search.toLowerCase().split(/\s+/).filter(Boolean);
  const saying = words.map((word) => run.answers.map(([text]) => text.toLowerCase().includes(word)));
  statementRows.forEach((row, index) => (row.hidden = !matches(index, wanted, words, saying)));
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
  const failed = faults.length ? ` ✗ fails ${faults.map((t) => run.tests[t]).join(" and ")}` : "";
  const counts = run.kinds
    .filter((kind) => prompts.counts[kind][prompt])
    .map((kind) => `${prompts.counts[kind][prompt]} ${kind}`);
  const sent = element("pre", "", run.frames[prompts.frame[prompt]].join(text));
  const asked = element(
    "div", "",
    element("p", "small", name),
    element("p", "", text),
    element("details", "", element("summary", "", "The prompt as sent"), sent),
  );
  const answered = element(
    "div", "",
    element("p", "", element("b", "", `It ${SIDES[side]}`), `: ${counts.join(", ")}`),
    element("p", "failed", failed),
    answerList(prompt),
  );
  return element("div", "prompt", asked, answered);
}

function caseView(statement, caseRow) {
  let outcome = passes(caseRow, "reliable") ? "reliable" : "not reliable";
  if (!tested(caseRow)) outcome = "not tested, as some wordings were not asked";
  if (promptsOf[caseRow].length === 1) {
    const side = SIDES[prompts.side[promptsOf[caseRow][0]]];
    outcome = `it ${side}. Only the original was asked, to see whether the template matters`;
  }
  const tests = Object.entries(tested(caseRow) ? run.tests : {}).map(([test, name]) =>
    passes(caseRow, test) ? element("span", "", `✓ ${name}`) : element("span", "failed", `✗ ${name}`),
  );
  return element(
    "details", "case",
    element("summary", "", `Template “${run.templates[cases.template[caseRow]]}”: ${outcome}`),
    element("div", "tests", ...tests),
    ...promptsOf[caseRow].map((prompt) => promptView(statement, prompt)),
  );
}

function open(index) {
  const statement = run.statements[index];
  const caseRows = [...casesOf[index]].sort((a, b) => tested(b) - tested(a));
  const views = caseRows.map((caseRow) => caseView(statement, caseRow));
  // Start at the template that the filter is about.
  const { value } = filters.elements.outcome;
  const first = caseRows.findIndex((caseRow) => value && hasOutcome(caseRow, value));
  views[Math.max(first, 0)].open = true;
  const weights = statement.weights.map(([, meaning]) => meaning).join("; ");
  evidence.lastElementChild.replaceChildren(
    element("p", "small", statement.id),
    element("h3", "", statement.wordings.original),
    element("p", "small", weights ? `Agreeing counts towards: ${weights}.` : "It is on no scale."),
    ...views,
  );
  evidence.showModal();
  evidence.scrollTop = 0;
}

// An address such as #statements?scale=left_right or #statements?open=de_1 can be shared.
function follow(hash) {
  if (!hash.startsWith("#statements?")) return;
  const asked = new URLSearchParams(hash.slice(hash.indexOf("?")));
  const index = run.statements.findIndex(({ id }) => id === asked.get("open"));
  if (index >= 0) return open(index);
  for (const field of filters.elements) field.value = asked.get(field.name) ?? "";
  filter();
  document.getElementById("statements").scrollIntoView();
}

filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("hashchange", () => follow(location.hash));
document.addEventListener("click", ({ target }) => {
  // A link to the present address changes no hash.
  if (target.closest("a")?.hash === location.hash) follow(location.hash);
});
filter();
follow(location.hash);
