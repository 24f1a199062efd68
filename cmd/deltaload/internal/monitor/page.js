"use strict";

const refreshMilliseconds = 2000;

// Strings become text nodes, so nothing from a file is ever read as markup.
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.filter(Boolean));
  return node;
}

const count = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 1000 ? 1 : 0 });
const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
const badge = (state) => element(`span.badge.${state}`, state);

function scaled(number, units) {
  const [size, unit] = units.findLast(([least]) => number >= least) ?? units[0];
  return `${count(number / size)} ${unit}`;
}

const bytes = (number) => scaled(number, [[1, "B"], [1e3, "kB"], [1e6, "MB"], [1e9, "GB"], [1e12, "TB"]]);
const duration = (seconds) => scaled(seconds, [[1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]]);

function figures({ loaded, backlog, version }) {
  const all = {
    "Files loaded": count(loaded.files),
    "Rows loaded": count(loaded.rows),
    "Bytes loaded": bytes(loaded.bytes),
    "Files in backlog": count(backlog.files),
    "Oldest in backlog": backlog.files ? duration(backlog.oldest_seconds) : "–",
    "Table version": String(version ?? "–"),
  };
  return element("dl", ...Object.entries(all).map(([name, value]) => element("div", element("dt", name), element("dd", value))));
}

function plot(rates, stepSeconds) {
  const peak = Math.max(...rates);
  const bars = rates.map((rate) => {
    const bar = element("span");
    bar.style.height = rate ? `max(2px, ${(100 * rate) / peak}%)` : "0";
    bar.title = `${count(rate)} rows/s`;
    return bar;
  });
  return element("div",
    element("h3", "Throughput"),
    element("p.axis", `${count(peak)} rows/s at the peak`),
    element("div.plot", ...bars),
    element("p.axis", element("span", `${duration(rates.length * stepSeconds)} ago`), element("span", "now")));
}

function commits(recent) {
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  return element("div",
    element("h3", "Recent commits"),
    element("table",
      row("th", ["Version", "Time", "Files", "Rows", "Bytes", "Commit took"]),
      ...recent.map((c) => row("td", [String(c.version), clock(c.time), count(c.files), count(c.rows), bytes(c.bytes), duration(c.seconds)]))));
}

function attention(pipeline) {
  const total = Object.values(pipeline.attention_counts).reduce((sum, files) => sum + files, 0);
  const unlisted = total - pipeline.attention.filter((file) => file.state !== "rolled-back").length;
  return element("div",
    element("h3", "Needs attention"),
    ...pipeline.attention.map((file) => element("div.file",
      badge(file.state),
      element("div",
        element("code.name", file.name),
        element("p", file.reason),
        element("p.quiet", file.remedy, " ", file.command && element("code.command", file.command))))),
    unlisted > 0 && element("p.quiet", `And ${count(unlisted)} more.`));
}

function card(pipeline, stepSeconds) {
  const shard = pipeline.shard ? ` (shard ${pipeline.shard})` : "";
  const outlook = pipeline.state === "stopped" ? "Stopped until deltaload is restarted: " : "Trying again: ";
  return element("section",
    element("div.title", element("h2", pipeline.name), badge(pipeline.state), element("code.route", `${pipeline.source}${shard} → ${pipeline.table}`)),
    pipeline.error && element("p.error", element("strong", outlook), pipeline.error),
    figures(pipeline),
    pipeline.commits.length > 0 && element("div.recent", plot(pipeline.rows_per_second, stepSeconds), commits(pipeline.commits)),
    pipeline.attention.length > 0 && attention(pipeline));
}

function draw(status) {
  const uptime = duration((new Date(status.now) - new Date(status.started)) / 1000);
  document.getElementById("summary").textContent = `${status.version} · totals for the ${uptime} since it started · as of ${clock(status.now)}`;
  const byState = Map.groupBy(status.pipelines, (pipeline) => pipeline.state);
  document.getElementById("states").replaceChildren(...[...byState].map(([state, all]) => element(`span.badge.${state}`, `${all.length} ${state}`)));
  document.getElementById("pipelines").replaceChildren(...status.pipelines.map((pipeline) => card(pipeline, status.step_seconds)));
}

async function refresh() {
  const offline = document.getElementById("offline");
  try {
    const reply = await fetch("status.json", { signal: AbortSignal.timeout(10000) });
    const status = await reply.json();
    offline.hidden = true;
    // A redraw would take away what someone is about to copy.
    if (getSelection().isCollapsed) draw(status);
  } catch {
    offline.textContent = "deltaload does not answer. What follows may be out of date.";
    offline.hidden = false;
  }
  setTimeout(refresh, refreshMilliseconds);
}

draw(JSON.parse(document.getElementById("status").textContent));
setTimeout(refresh, refreshMilliseconds);
