"use strict";
// The address describes the view, as in #statements?scale=left_right&open=de_1, so that it can be
// shared. The other scripts draw from it (`onView`), and write to it what the reader chooses.

// Text enters a page only as text nodes, so a model's answer cannot act as HTML.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

const dataOf = (id) => JSON.parse(document.getElementById(id).textContent);

function parse(hash) {
  const [section, query] = hash.slice(1).split(/\?(.*)/);
  return { section, view: Object.fromEntries(new URLSearchParams(query)) };
}

function address(section, view) {
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  return `#${section}${query && "?"}${query}`;
}

const drawers = [];
const onView = (draw) => drawers.push(draw);
const currentView = () => parse(location.hash).view;
// A link that only goes to a section, or opens a statement, keeps the rest of the view.
const keepingLinks = [...document.querySelectorAll('a[href^="#"]')]
  .map((link) => [link, parse(link.hash)])
  .filter(([, { view }]) => "open" in view || !Object.keys(view).length);

function redraw() {
  const view = currentView();
  for (const draw of drawers) draw(view);
  const kept = { ...view, open: "", template: "" };
  for (const [link, own] of keepingLinks) link.href = address(own.section, { ...kept, ...own.view });
}

// `control` is the element that the reader used. The address then leads to its section.
function changeView(control, changes) {
  const section = control.closest("section")?.id ?? "";
  history.replaceState(history.state, "", address(section, { ...currentView(), ...changes }));
  redraw();
}

// Keeps a form's fields and the address alike. A field that the address lacks has its default.
function bindForm(form) {
  const fields = [...form.elements].filter(({ name }) => name);
  const defaults = new Map(fields.map((field) => [field, field.value]));
  onView((view) => {
    for (const field of fields) {
      const value = view[field.name] ?? defaults.get(field);
      if (field.value !== value) field.value = value;
      if (field.selectedIndex < 0) field.value = defaults.get(field);
    }
  });
  const values = () => Object.fromEntries(new FormData(form));
  form.addEventListener("input", () => changeView(form, values()));
  form.addEventListener("submit", (event) => event.preventDefault());
  return values;
}

function goToSection() {
  const heading = document.getElementById(parse(location.hash).section)?.querySelector("h2");
  if (!heading) return;
  heading.scrollIntoView();
  if (!document.querySelector("dialog[open]")) heading.focus({ preventScroll: true });
}

// Returns a test for each word of a search. A word must begin one in the text, so that "NATO" does
// not find "discriminatory". Case, accents and the kind of apostrophe or quotation mark do not count.
function searchTests(search) {
  const unspaced = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
  const words = searchable(search).split(/\s+/).filter(Boolean);
  return words.map((word) => {
    const start = unspaced.test(word) || !/^[\p{L}\p{N}]/u.test(word) ? "" : "(?<![\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{N}])";
    return new RegExp(start + word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "u");
  });
}

function searchable(text) {
  const plain = text.replace(/[‘’ʼ´`]/g, "'").replace(/[“”„«»]/g, '"').replace(/[‐‑–]/g, "-");
  return plain.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

window.addEventListener("hashchange", ({ oldURL, newURL }) => {
  redraw();
  // Opening or closing a statement leaves the page where it is.
  if (![oldURL, newURL].some((url) => parse(new URL(url).hash).view.open)) goToSection();
});
document.addEventListener("click", ({ target }) => {
  // A link to the present address changes no hash.
  if (target.closest("a")?.href === location.href) setTimeout(goToSection);
});
document.addEventListener("DOMContentLoaded", () => {
  redraw();
  goToSection();
});

// Paper cannot unfold a section, so all are open while the page is printed.
let unfolded = [];
window.addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("section > details:not([open])")];
  for (const details of unfolded) details.open = true;
});
window.addEventListener("afterprint", () => unfolded.forEach((details) => (details.open = false)));
