"use strict";

const overview = document.getElementById("overview");
const view = document.getElementById("trial");
const filter = document.getElementById("filter");
const verdict = document.getElementById("verdict");
const title = document.title;
const tasks = [...document.querySelectorAll("#tasks p")].map((task) => task.textContent.toLowerCase());
const rows = [...document.querySelectorAll(".trials > li")].map((row) => ({
  row,
  label: row.querySelector("b").textContent,
  verdict: row.dataset.verdict,
  task: tasks[row.dataset.task],
  text: `${row.textContent} ${row.dataset.words}`.toLowerCase(),
  passed: row.dataset.passed.toLowerCase(),
}));
const unpacked = new Map();
let current = null;
let left = null;

// Says so above each table that is wider than its box.
const widths = new ResizeObserver((changes) => {
  requestAnimationFrame(() => {
    for (const { target } of changes) target.classList.toggle("wide", target.scrollWidth > target.clientWidth + 1);
  });
});

function watchWidths() {
  widths.disconnect();
  for (const box of document.querySelectorAll(".scroll")) widths.observe(box);
}

// A trial's view was made, and escaped, by the same templates as the rest of the page.
async function viewOf(label) {
  const bundle = document.querySelector(`script[data-trials~="${label}"]`);
  if (!bundle) return null;
  if (!unpacked.has(bundle)) {
    const bytes = Uint8Array.from(atob(bundle.textContent), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(bundle, new Response(stream).json());
  }
  return (await unpacked.get(bundle))[label];
}

function absence(label) {
  const heading = Object.assign(document.createElement("h1"), { tabIndex: -1, className: "head" });
  const known = rows.some((one) => one.label === label);
  heading.textContent = known
    ? `This file has no room for these steps. See: faultkeep show ${document.body.dataset.run}/${label}`
    : `This run has no trial ${label}.`;
  return heading;
}

async function route() {
  const [, label = null, step] = location.hash.match(/^#trial\/(c?\d+)(?:\/(\d+))?$/) ?? [];
  current = label;
  const html = label && (await viewOf(label));
  if (label !== current) return;
  if (label && !overview.hidden) left = { top: scrollY, focus: document.activeElement };
  overview.hidden = Boolean(label);
  view.hidden = !label;
  document.body.classList.toggle("in-trial", Boolean(label));
  document.title = label ? `${label} · ${title}` : title;
  if (!label) {
    left?.focus.focus({ preventScroll: true });
    if (left) scrollTo(0, left.top);
    left = null;
    return;
  }
  if (view.dataset.label !== label) {
    view.dataset.label = label;
    if (html) view.innerHTML = html;
    else view.replaceChildren(absence(label));
    watchWidths();
  }
  document.querySelector('[data-key="c"]').disabled = !control();
  const row = document.getElementById(`step-${step}`);
  (row ?? view.querySelector("h1")).focus({ preventScroll: true });
  if (row) row.scrollIntoView({ block: "center" });
  else scrollTo(0, 0);
}

function control() {
  return view.querySelector("[data-control]")?.dataset.control;
}

function go(label) {
  if (!label) return;
  // Set now, since the next key may come before the address has changed.
  current = label;
  location.hash = `trial/${label}`;
}

// The next trial that the filter shows, going round at the end.
function move(by, wanted = () => true) {
  const order = by > 0 ? rows : [...rows].reverse();
  const after = order.findIndex((one) => one.label === current) + 1;
  go([...order.slice(after), ...order.slice(0, after)].find((one) => !one.row.hidden && wanted(one))?.label);
}

// Most trials pass most checks, so those count only for a word that is found nowhere else.
function matcher(word) {
  const has = (one) => one.text.includes(word) || one.task.includes(word);
  return rows.some(has) ? has : (one) => one.passed.includes(word);
}

function narrow() {
  const matchers = filter.value.toLowerCase().split(/\s+/).map(matcher);
  for (const one of rows) {
    one.row.hidden = !(one.verdict.startsWith(verdict.value) && matchers.every((matches) => matches(one)));
  }
  const shown = rows.filter((one) => !one.row.hidden).length;
  document.getElementById("shown").textContent = shown < rows.length ? `${shown} of ${rows.length}` : "";
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  const copied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
  button.textContent = copied ? "Copied" : "Selected";
  button.addEventListener("blur", () => (button.textContent = "Copy"), { once: true });
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
}

const KEYS = new Map([
  ["j", () => move(1)],
  ["k", () => move(-1)],
  ["f", () => move(1, (one) => one.verdict === "fail")],
  ["c", () => current && go(control())],
  ["t", switchTheme],
  ["/", () => filter.focus()],
  ["Escape", () => (current ? (location.hash = "run") : document.activeElement.blur())],
]);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target === document.body && !current) {
    (document.getElementById("worst") ?? document.querySelector(".trials a"))?.click();
  } else if (KEYS.has(event.key) && (event.key === "Escape" || !event.target.matches("input, select"))) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", KEYS.get(button.dataset.key));
}
addEventListener("click", ({ target }) => target.matches("[data-copy]") && copy(target));
filter.addEventListener("input", narrow);
verdict.addEventListener("change", narrow);
addEventListener("hashchange", route);
document.body.classList.add("live");
watchWidths();
narrow();
route();
