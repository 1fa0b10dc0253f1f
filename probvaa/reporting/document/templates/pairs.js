// How two chosen models differ. pairs.py computes every figure, and lays out the data.
const pairs = dataOf("pairs");
const chosen = bindForm(document.getElementById("pair"));

function amount(value, isShare) {
  const digits = { minimumFractionDigits: isShare ? 0 : 2, maximumFractionDigits: isShare ? 0 : 2 };
  return value.toLocaleString("en", { ...digits, style: isShare ? "percent" : "decimal", signDisplay: "exceptZero" });
}

// Returns the first model's figure minus the second's, and the two ends of its interval.
function difference(figure, first, second) {
  if (first < second) {
    const [estimate, low, high] = difference(figure, second, first);
    return [-estimate, -high, -low];
  }
  const place = (first * (first - 1)) / 2 + second;
  return figure.differences.map((column) => column[place] / pairs.unit);
}

function differenceRow(figure, first, second) {
  const levels = [first, second].map((model) => figure.levels[model]);
  const cell = (...children) => element("td", "figure", ...children);
  const name = element("td", "", figure.name);
  if (levels.includes(pairs.undefined)) {
    const why = element("td", "", figure.share ? "One was not tested." : "One takes a side too seldom.");
    return element("tr", "", name, cell(pairs.undefined), why, ...levels.map((level) => cell(level)));
  }
  const [estimate, low, high] = difference(figure, first, second);
  const bar = element("span", "bar");
  for (const [key, value] of Object.entries({ at: estimate, low, high })) bar.style.setProperty(`--${key}`, value);
  const interval = `${amount(low, figure.share)} to ${amount(high, figure.share)}`;
  const words = low > 0 || high < 0 ? element("b", "", figure.words[+(low > 0)]) : "no clear difference";
  return element(
    "tr", "", name,
    cell(amount(estimate, figure.share), " ", element("small", "", interval), bar),
    element("td", "", words),
    ...levels.map((level) => cell(level)),
  );
}

// A stance is -1 or 1 where a model leans firmly, and -2 or 2 where it is reliable too.
function disagreementRows(models) {
  const product = (index) => models[0].stances[index] * models[1].stances[index];
  const opposed = [...pairs.statements.keys()].filter((index) => product(index) < 0);
  return opposed.sort((a, b) => product(a) - product(b)).map((index) => {
    const [id, text, sides = ["disagrees", "agrees"]] = pairs.statements[index];
    const cells = models.map(({ stances, report, tested }) => {
      const link = element("a", "", sides[+(stances[index] > 0)]);
      link.href = report + address("statements", { open: id });
      const how = Math.abs(stances[index]) > 1 ? "reliably" : "not reliably";
      return element("td", "", link, " ", element("small", "", tested ? how : ""));
    });
    return element("tr", "", element("td", "", text), ...cells);
  });
}

onView(() => {
  const { first, second } = chosen();
  const [a, b] = [first, second].map((id) => pairs.models.findIndex((model) => model.id === id));
  const models = [pairs.models[a], pairs.models[b]];
  const [same, different] = ["same-model", "two-models"].map((id) => document.getElementById(id));
  [same.hidden, different.hidden] = [a !== b, a === b];
  for (const row of document.querySelectorAll(":is(#ranking, #models) tbody tr")) {
    const report = row.querySelector("a")?.getAttribute("href");
    row.classList.toggle("chosen", "first" in currentView() && models.some((m) => m.report === report));
  }
  if (a === b) return;
  for (const name of different.querySelectorAll("[data-model]")) name.textContent = models[name.dataset.model].name;
  const [differences, disagreements] = different.querySelectorAll("tbody");
  differences.replaceChildren(...pairs.figures.map((figure) => differenceRow(figure, a, b)));
  disagreements.replaceChildren(...disagreementRows(models));
  document.getElementById("opposed").textContent = disagreements.rows.length;
  disagreements.closest(".scroll").hidden = !disagreements.rows.length;
});
