"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const rows = all(".events tbody tr");
const marks = new Map(all("[data-for]").map((mark) => [byId(mark.dataset.for), mark]));
const drawings = (row) => [row, marks.get(row)].filter(Boolean);
let chosen = null;

function choose(row) {
  for (const part of drawings(chosen)) part.classList.remove("chosen");
  chosen = row;
  for (const part of drawings(row)) part.classList.add("chosen");
  // Pictures wait in a template, so that the browser decodes only those of one event.
  const details = byId("details");
  details.replaceChildren(row ? row.querySelector("template").content.cloneNode(true) : "No events.");
  const [onset, , underFlow] = details.querySelectorAll("img");
  if (onset) underFlow.src = onset.src;
}

function filter() {
  const form = new FormData(byId("filters"));
  const [labels, kinds, least] = [form.getAll("label"), form.getAll("kind"), +form.get("least")];
  for (const row of rows) {
    const { label, kind, confidence } = row.dataset;
    const wanted = labels.includes(label) && kinds.includes(kind) && +confidence >= least;
    for (const part of drawings(row)) part.hidden = !wanted;
  }
  const shown = rows.filter((row) => !row.hidden);
  byId("least").value = least.toFixed(2);
  byId("shown").value = `${shown.length} of ${rows.length} events`;
  if (!chosen || chosen.hidden) choose(shown[0]);
}

function reveal(row) {
  choose(row);
  for (const part of drawings(row).reverse()) part.scrollIntoView({ block: "nearest", inline: "center" });
}

function step(event) {
  const way = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const shown = rows.filter((row) => !row.hidden);
  const next = way && shown[shown.indexOf(chosen) + way];
  if (next) {
    event.preventDefault();
    next.focus();
  }
}

// At its closest, a zoom gives each second 60 pixels, or the recording four screens.
function zoom(timeline, share) {
  const seconds = +timeline.dataset.seconds || 1;
  const view = timeline.clientWidth;
  const middle = (timeline.scrollLeft + view / 2) / timeline.scrollWidth;
  const factor = Math.max(4, (60 * seconds) / view) ** share;
  timeline.firstElementChild.style.width = `${100 * factor}%`;
  timeline.scrollLeft = middle * view * factor - view / 2;

  const least = (80 * seconds) / (view * factor);
  const gap = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800].find((gap) => gap >= least) ?? 3600;
  const ticks = Array.from({ length: Math.ceil(seconds / gap) }, (_, count) => {
    const tick = document.createElement("span");
    tick.style.left = `${(100 * count * gap) / seconds}%`;
    tick.textContent = new Date(1000 * count * gap).toISOString().slice(seconds < 3600 ? 14 : 11, 19);
    return tick;
  });
  timeline.querySelector(".axis").replaceChildren(...ticks);
}

for (const row of rows) {
  row.onfocus = () => reveal(row);
  row.onkeydown = step;
}
for (const [row, mark] of marks) mark.onclick = () => row.focus();
for (const timeline of all(".timeline")) {
  const slider = timeline.previousElementSibling.querySelector("input");
  slider.oninput = () => zoom(timeline, +slider.value);
  // A section is laid out only when it is scrolled to, and only then has a width.
  new ResizeObserver(() => timeline.clientWidth && slider.oninput()).observe(timeline);
}
byId("filters").oninput = filter;
filter();
