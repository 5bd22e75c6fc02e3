import { PAGE, $, element, fill, get, guarded, inScript, pager, percent, runMenu } from "./common.js";

const chosen = await runMenu("corpus");

async function search(run, asked, page) {
  $("count").replaceChildren(element("progress"));
  const found = await get("search", { ...asked, run: run.id, top: PAGE, skip: PAGE * page }).finally(() => $("count").replaceChildren());
  const row = (hit) => {
    const facts = [asked.similar && percent(hit.similarity), hit.title, hit.id, hit.part === "commentary" && gettext("commentary"), hit.date, hit.licence];
    const link = /^https?:\/\//.test(hit.url) && element("a", { href: hit.url, rel: "noreferrer" }, gettext("source"));
    const text = inScript(element("div", { className: "flowing" }, hit.before, element("mark", {}, hit.text), hit.after), run.language, true);
    return element("div", { className: "hit" }, text, element("div", { className: "aside" }, facts.filter(Boolean).join(" · "), " ", link));
  };
  $("count").textContent = fill(gettext("Results: %(total)s"), found);
  $("hits").replaceChildren(...found.hits.map(row));
  pager(page, Math.ceil(found.total / PAGE), (to) => search(run, asked, to));
}

$("form").onsubmit = guarded(() => search(chosen(), { query: $("query").value, similar: $("similar").checked }, 0));
