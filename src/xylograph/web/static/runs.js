import { PAGE, $, address, element, get, guarded, inScript, kindOf, pager, percent, runsOf } from "./common.js";

const SCORES = { macro_f1: "macro-F1", f1: "F1", chrf: "chrF", perplexity: gettext("perplexity") };
const listing = (title, value) => element("details", {}, element("summary", {}, title), element("pre", {}, JSON.stringify(value, null, 2)));

async function show(run, page) {
  const { config, metrics } = await get("run", { run: run.id });
  const { total = 0, documents = [] } = run.kind === "corpus" ? await get("documents", { run: run.id, skip: PAGE * page }) : {};
  const opening = (each) => {
    const text = each.text + (Array.from(each.text).length < each.characters ? "…" : "");
    const facts = [each.title, each.id, each.date, each.licence].filter(Boolean).join(" · ");
    return element("details", { className: "document" }, element("summary", {}, facts), inScript(element("div", {}, text), run.language, true));
  };
  $("details").replaceChildren(element("h2", {}, run.id), listing(gettext("Settings"), config), listing(gettext("Metrics"), metrics), ...documents.map(opening));
  pager(page, Math.ceil(total / PAGE), (to) => show(run, to));
  $("details").scrollIntoView({ block: "nearest" });
}

for (const run of await runsOf()) {
  const { name, value } = run.score ?? {};
  const cells = [
    element("button", { className: "link", onclick: guarded(() => show(run, 0)) }, run.id),
    kindOf(run),
    run.language.name,
    name && `${SCORES[name]} ${name === "perplexity" ? value.toFixed(1) : percent(value)}`,
    run.report && element("a", { href: address("/report/", { run: run.id }) }, gettext("Report")),
  ];
  $("runs").append(element("tr", {}, cells.map((cell) => element("td", {}, cell))));
}
