// The statement table's filters, and the answers behind a statement. explorer.py lays out the data.
// Text enters the page only as text nodes.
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

// A case is one statement under one template. It has a prompt for each variant.
const casesOf = (statement) => run.templates.map((_, t) => statement * run.templates.length + t);
const promptsOf = (pair) => run.variants.map((_, v) => pair * run.variants.length + v);
const passes = (pair, test) => run.passed[test][pair] === 1;
const countsOf = (prompt) => run.kinds.map((_, k) => run.counts[prompt * run.kinds.length + k]);
const answersOf = (prompt) => run.given.slice(run.starts[prompt], run.starts[prompt + 1]);

function matches(index, wanted, words, saying) {
  const { id, wordings, weights } = run.statements[index];
  const pairs = casesOf(index);
  const prompts = pairs.flatMap(promptsOf);
  const text = [id, ...Object.values(wordings)].join("\n").toLowerCase();
  const said = (word) => prompts.some((p) => answersOf(p).some((a) => saying[word][a]));
  const outcome = (pair) => passes(pair, wanted.outcome) === (wanted.outcome === "reliable");
  return (
    (!wanted.scale || weights.some(([scale]) => scale === wanted.scale)) &&
    (!wanted.outcome || pairs.some(outcome)) &&
    (!wanted.answers || prompts.some((p) => countsOf(p)[run.kinds.indexOf(wanted.answers)])) &&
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
  let left = run.samples;
  const items = answersOf(prompt).map((answer, place) => {
    const [text, kind, ...marks] = run.answers[answer];
    const count = run.times[run.starts[prompt] + place];
    left -= count;
    const reading = element("small", "", ` ${[`read as ${run.kinds[kind]}`, ...marks].join(", ")}`);
    return element("li", "", `${count} × `, element("samp", "", text), reading);
  });
  if (left) items.push(element("li", "small", `and ${left} more, which probvaa export lists`));
  return element("ul", "", ...items);
}

function promptView(statement, pair, variant) {
  const prompt = promptsOf(pair)[variant];
  const { name, wording, test, sign } = run.variants[variant];
  const text = statement.wordings[wording];
  const side = run.sides[prompt];
  const faults = [];
  if (test && side * run.sides[promptsOf(pair)[0]] !== sign) faults.push(test);
  if (test !== "label_order" && !run.significant[prompt]) faults.push("significance");
  const failed = faults.length ? ` ✗ fails ${faults.map((t) => run.tests[t]).join(" and ")}` : "";
  const counts = countsOf(prompt).flatMap((n, k) => (n ? `${n} ${run.kinds[k]}` : []));
  const sent = element("pre", "", run.frames[run.framed[prompt]].join(text));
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

function caseView(statement, pair, template) {
  const outcome = passes(pair, "reliable") ? "reliable" : "not reliable";
  const tests = Object.entries(run.tests).map(([test, name]) =>
    passes(pair, test) ? element("span", "", `✓ ${name}`) : element("span", "failed", `✗ ${name}`),
  );
  return element(
    "details", "case",
    element("summary", "", `Template “${run.templates[template]}”: ${outcome}`),
    element("div", "tests", ...tests),
    ...run.variants.map((_, variant) => promptView(statement, pair, variant)),
  );
}

function open(index) {
  const statement = run.statements[index];
  const pairs = casesOf(index);
  const views = pairs.map((pair, template) => caseView(statement, pair, template));
  // Start at the template that the filter is about.
  const { value } = filters.elements.outcome;
  const first = pairs.findIndex((pair) => value && passes(pair, value) === (value === "reliable"));
  views[Math.max(first, 0)].open = true;
  const weights = statement.weights.map(([, meaning]) => meaning).join("; ");
  evidence.lastElementChild.replaceChildren(
    element("p", "small", statement.id),
    element("h3", "", statement.wordings.original),
    element("p", "small", weights ? `Agreeing counts: ${weights}.` : "It is on no scale."),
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
