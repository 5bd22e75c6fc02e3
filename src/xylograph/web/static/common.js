// What all pages share. Text reaches the page only as text nodes, and never as HTML.
export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const fill = (text, values) => interpolate(text, values, true);
export const DOUBTFUL = 0.7;

export function element(name, properties = {}, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export function showError(message) {
  Object.assign($("error"), { textContent: message, hidden: !message });
}

/** An event handler whose failure is shown on the page. */
export const guarded = (act) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  showError("");
  try {
    await act(event);
  } catch (error) {
    showError(error.message);
  }
};

export const address = (path, query) => `${path}?${new URLSearchParams(query)}`;

async function answer(request) {
  const response = await request.catch(() => null);
  const body = await response?.json().catch(() => null);
  if (response?.status === 413) throw new Error(gettext("An upload may have 2 MB. Divide the text."));
  if (!body || body.error) throw new Error(body?.error ?? gettext("The workbench did not answer. Load the page again to see what is saved."));
  return body;
}

export const get = (path, query = {}) => answer(fetch(address(`/api/${path}`, query)));

export function post(path, body) {
  const headers = { "X-CSRFToken": document.querySelector("[name=csrfmiddlewaretoken]").value };
  if (!(body instanceof FormData)) [headers["Content-Type"], body] = ["application/json", JSON.stringify(body)];
  return answer(fetch(`/api/${path}`, { method: "POST", headers, body }));
}

/** Asks after a job until it has ended. */
export async function finished(path, job, meanwhile) {
  while (job.state === "waiting" || job.state === "running") {
    meanwhile(job);
    await new Promise((resolve) => setTimeout(resolve, 300));
    job = await get(`${path}/${job.id}`);
  }
  if (job.state === "failed") throw new Error(job.message);
  return job;
}

export function kindOf(run) {
  const names = {
    corpus: gettext("corpus"),
    tokenizer: gettext("tokenizer"),
    encoder: gettext("encoder"),
    classify: gettext("class"),
    segment: gettext("words"),
    pos: gettext("words and tags"),
    ner: gettext("names"),
    break: gettext("breaks"),
    punctuate: gettext("punctuation"),
    translate: `${gettext("translation")} (${run.target})`,
  };
  return names[run.task || run.kind];
}

export async function runsOf(...kinds) {
  const runs = (await get("runs")).runs.filter((run) => !kinds.length || kinds.includes(run.kind));
  if (!runs.length) showError(gettext("This workspace has nothing for this page yet. Make it with the command line, and load the page again."));
  return runs;
}

/** Fills the page's menu, and returns a function that gives the chosen run. */
export async function runMenu(...kinds) {
  const runs = await runsOf(...kinds);
  const wanted = new URLSearchParams(location.search).get("run");
  $("run").append(...runs.map((run) => new Option(`${run.id}: ${kindOf(run)}`, run.id, false, run.id === wanted)));
  return () => runs.find((run) => run.id === $("run").value) ?? {};
}

/** Shows a node's text as its script's profile says. A line of a list is never vertical. */
export function inScript(node, language, block = false) {
  Object.assign(node, { lang: language.code, dir: language.direction === "rtl" ? "rtl" : "ltr" });
  const vertical = block && language.direction.startsWith("vertical");
  node.classList.add("text");
  node.classList.toggle("vertical", vertical);
  node.style.writingMode = vertical ? language.direction : "";
  node.style.fontFamily = [...language.fonts.map((font) => `"${font}"`), "serif"].join(", ");
  return node;
}

/** Something shown inside a text that is no part of it, and so is never copied with it. */
export function note(className, text) {
  const node = element("span", { className: `note ${className}` });
  node.dataset.text = text;
  return node;
}

export function pager(page, pages, turn) {
  const button = (text, to) => element("button", { disabled: to < 0 || to >= pages, onclick: guarded(() => turn(to)) }, text);
  const parts = [button(gettext("Previous"), page - 1), `${page + 1} / ${pages}`, button(gettext("Next"), page + 1)];
  $("pager").replaceChildren(...(pages > 1 ? parts : []));
}

export function downloads(path, query, formats) {
  $("downloads").replaceChildren(...formats.map((format) => element("a", { href: address(path, { ...query, format }) }, format)));
}

export const SPAN_FORMATS = ["text", "words", "jsonl", "bio", "bioes", "bmes", "conllu", "soas"];

// The items on a page, as the API gives them.
export const PAGE = 20;
