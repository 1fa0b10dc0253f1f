// Draws each figure with Vega, in the layout that fits its width, and lets the reader save it.
// `ast` makes Vega interpret its expressions, since the page's policy forbids eval.
const VEGA_OPTIONS = { ast: true, renderer: "svg", actions: false, defaultStyle: false };
const NARROWEST_WIDE = 540;

async function saveChart(name, { wide, title }, format) {
  const { view } = await vegaEmbed(element("div", ""), { ...wide, title }, VEGA_OPTIONS);
  const href = await view.toImageURL(format, format === "png" ? 2 : 1);
  Object.assign(element("a", ""), { href, download: `${name}.${format}` }).click();
  view.finalize();
}

const figures = [...document.querySelectorAll("figure.chart")].map((figure) => {
  const layouts = JSON.parse(figure.querySelector("script").textContent);
  for (const button of figure.querySelectorAll("button")) {
    button.addEventListener("click", () => saveChart(figure.dataset.name, layouts, button.value));
  }
  return { place: figure.querySelector(".probvaa-chart"), layouts };
});

// Folded figures are drawn too, as printing cannot wait for them.
async function drawCharts() {
  for (const figure of figures) {
    const { clientWidth } = figure.place.closest("section, header > div > div, header");
    const layout = clientWidth < NARROWEST_WIDE ? "narrow" : "wide";
    if (layout === figure.layout) continue;
    figure.drawn?.finalize();
    figure.drawn = await vegaEmbed(figure.place, figure.layouts[layout], VEGA_OPTIONS);
    figure.layout = layout;
    await new Promise((next) => setTimeout(next)); // lets the browser show it
  }
}

// The charts above a section push it down, so go there again, unless the reader has moved on.
let readerMoved = false;
for (const event of ["wheel", "touchstart", "keydown", "pointerdown"]) {
  window.addEventListener(event, () => (readerMoved = true), { passive: true });
}
let drawing = drawCharts().then(() => {
  if (!readerMoved) goToSection();
  document.body.dataset.charts = "drawn";
});
window.addEventListener("resize", () => (drawing = drawing.then(drawCharts)));
