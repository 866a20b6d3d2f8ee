"use strict";
(() => {
  const PAGE = 25;
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("sentence-data").textContent);
  const verdicts = data.series.filter((series) => series.verdict);
  const isNumber = (answer) => typeof answer === "number";
  // A share of several answers has a verdict too, unless they split evenly.
  const verdictOf = (answer) => (isNumber(answer) && answer !== 0.5 ? Math.round(answer) : NaN);
  const change = (series, condition, item) =>
    verdictOf(series.answers[condition][item]) - verdictOf(series.answers[data.baseline][item]);

  const filters = {
    all: () => true,
    flipped: (item) => verdicts.some((s) => data.conditions.some((_, c) => change(s, c, item))),
    disputed: (item) =>
      data.conditions.some((_, c) => {
        const given = verdicts.map((series) => verdictOf(series.answers[c][item]));
        return given.includes(0) && given.includes(1);
      }),
    failed: (item) => data.series.some((s) => s.answers.some((a) => typeof a[item] === "string")),
  };

  let found = [];
  let start = 0;
  let searchable;

  function add(parent, tag, text = "", className = "") {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    element.className = className;
    return element;
  }

  function shownSeries() {
    const measure = byId("measure").value;
    if (measure) return data.series.filter((series) => series.measure === measure);
    return data.series.filter((series, at) => data.series[at - 1]?.rater !== series.rater);
  }

  function drawHead(shown) {
    const head = byId("answers").tHead;
    head.replaceChildren();
    const [upper, lower] = [add(head, "tr"), add(head, "tr")];
    add(upper, "th", "Item", "label").rowSpan = 2;
    for (const series of shown) {
      const name = series.measure === "rating" ? series.rater : `${series.rater} · ${series.measure}`;
      add(upper, "th", name, "span").colSpan = data.conditions.length;
      data.conditions.forEach((condition, c) => add(lower, "th", condition, c ? "" : "first"));
    }
  }

  function drawAnswer(row, series, condition, item) {
    const answer = series.answers[condition][item];
    const moved = series.verdict && change(series, condition, item);
    const cell = add(row, "td", (moved ? (moved > 0 ? "▲" : "▼") : "") + (answer ?? ""));
    if (moved) cell.classList.add(moved > 0 ? "up" : "down");
    if (typeof answer === "string") cell.classList.add("failed");
    if (condition === 0) cell.classList.add("first");
  }

  function draw() {
    const shown = shownSeries();
    drawHead(shown);
    const body = byId("answers").tBodies[0];
    body.replaceChildren();
    for (const item of found.slice(start, start + PAGE)) {
      const row = add(body, "tr");
      const cell = add(row, "td", "", "label text");
      add(cell, "div", data.texts[item]).dir = "auto";
      const domain = data.domains.length > 1 ? ` · ${data.domains[data.domainOf[item]]}` : "";
      add(cell, "small", data.ids[item] + domain);
      for (const series of shown) data.conditions.forEach((_, c) => drawAnswer(row, series, c, item));
    }
    const end = Math.min(start + PAGE, found.length);
    const [from, to, all] = [start + 1, end, found.length].map((n) => n.toLocaleString("en"));
    byId("position").textContent = found.length ? `${from} to ${to} of ${all}` : "No item matches.";
    byId("previous").disabled = start === 0;
    byId("next").disabled = end === found.length;
  }

  function search() {
    const fold = (text) => text.normalize("NFKC").toLowerCase();
    const words = fold(byId("search").value).split(/\s+/).filter(Boolean);
    if (words.length) searchable ??= data.ids.map((id, item) => fold(`${id} ${data.texts[item]}`));
    const [domain, keep] = [byId("domain").value, filters[byId("show").value]];
    found = [...data.ids.keys()].filter(
      (item) =>
        (domain === "" || data.domainOf[item] === Number(domain)) &&
        words.every((word) => searchable[item].includes(word)) &&
        keep(item),
    );
    start = 0;
    draw();
  }

  function turn(pages) {
    start += pages * PAGE;
    draw();
  }

  data.domains.forEach((name, at) => byId("domain").add(new Option(name, at)));
  byId("domain").parentElement.hidden = data.domains.length < 2;
  const verdictFilters = byId("show").querySelectorAll("[value=flipped], [value=disputed]");
  if (!verdicts.length) verdictFilters.forEach((option) => option.remove());
  const measures = new Set(data.series.map((series) => series.measure));
  byId("measure").add(new Option("each rater’s first", ""));
  measures.forEach((name) => byId("measure").add(new Option(name, name)));
  byId("measure").parentElement.hidden = measures.size < 2;
  for (const id of ["search", "domain", "show"]) byId(id).addEventListener("input", search);
  byId("measure").addEventListener("input", draw);
  byId("previous").addEventListener("click", () => turn(-1));
  byId("next").addEventListener("click", () => turn(1));
  search();
})();
