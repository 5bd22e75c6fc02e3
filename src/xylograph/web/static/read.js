import { $, DOUBTFUL, SPAN_FORMATS, address, downloads, element, fill, finished, get, guarded, inScript, kindOf, note, pager, percent, post, runsOf } from "./common.js";

const runs = await runsOf("labeller", "classifier", "encoder");
const jobOf = (run) => (run.task === "break" ? "punctuate" : run.task || run.kind);
const boxes = runs.map((run, number) => element("input", { type: "checkbox", value: run.id, checked: number === runs.findIndex((each) => each.task) }));
boxes.forEach((box, number) => {
  const run = runs[number];
  // Only one model can do each job, and all must read one script.
  box.onchange = () => runs.forEach((other, at) => at !== number && (jobOf(other) === jobOf(run) || other.language.name !== run.language.name) && (boxes[at].checked = false));
  const job = run.kind === "encoder" ? gettext("gaps") : kindOf(run);
  $("models").append(element("label", { className: "choice" }, box, ` ${job} `, element("span", { className: "aside" }, run.id)));
});

/** The line, cut wherever anything starts or ends. Offsets are code points, and so is `signs`. */
function annotated(line) {
  const signs = Array.from(line.text);
  const styles = signs.map(() => new Set());
  const notes = signs.map(() => []);
  const mark = (span, style) => styles.slice(span.start, span.end).forEach((each) => each.add(style));
  const added = new Map(line.marks);
  for (const task of ["pos", "segment", "ner", "break", "punctuate"]) {
    for (const span of line.layers[task] ?? []) {
      const clause = task === "break" || task === "punctuate";
      if ((task === "segment" && line.layers.pos) || (clause && !added.has(span.end))) continue;
      const doubt = span.confidence < DOUBTFUL;
      if (task === "ner") mark(span, "entity");
      if (doubt && !clause) mark(span, "doubt");
      if (task === "ner" && notes[span.end - 1].some((other) => other.dataset.text === span.label)) continue;
      const node = note(clause ? `mark ${doubt ? "doubt" : ""}` : task, task === "segment" ? "" : span.label);
      notes[span.end - 1].push(Object.assign(node, { title: percent(span.confidence) }));
    }
  }
  for (const gap of line.gaps) {
    mark(gap, "gap");
    const readings = gap.readings.map((each) => `${each.text}? ${Math.round(100 * each.probability)}%`);
    if (readings.length) notes[gap.end - 1].unshift(Object.assign(note("readings", `⟦${readings.slice(0, 3).join(" | ")}⟧`), { title: readings.join("\n") }));
  }
  const names = styles.map((each) => [...each].join(" "));
  const nodes = [];
  let start = 0;
  signs.forEach((_, at) => {
    if (!notes[at].length && names[at] === names[at + 1]) return;
    nodes.push(element("span", { className: names[at] }, signs.slice(start, at + 1).join("")), ...notes[at]);
    start = at + 1;
  });
  return nodes;
}

function show(reading, page, chosen) {
  $("lines").replaceChildren(
    ...reading.lines.map((line) => {
      const text = inScript(element("div", { className: "line" }, annotated(line)), chosen[0].language, true);
      const verdict = line.label && element("span", { className: `verdict ${line.probability < DOUBTFUL ? "doubt" : ""}` }, element("bdi", {}, line.label), ` ${percent(line.probability)}`);
      return element("div", {}, text, verdict);
    }),
  );
  pager(page, reading.pages, async (to) => show(await get(`readings/${reading.id}`, { page: to }), to, chosen));
}

function showProgress(job) {
  Object.assign($("progress"), { hidden: !job, value: job?.progress ?? 0 });
}

function offer(reading, chosen) {
  const path = `/api/readings/${reading.id}`;
  downloads(path, {}, chosen.some((run) => run.kind === "labeller") ? SPAN_FORMATS : ["jsonl"]);
  $("copy").onclick = guarded(async () => navigator.clipboard.writeText(await (await fetch(address(path, { format: "text" }))).text()));
  const send = (run) => async () => {
    await finished("jobs", await post("passages", { run: run.id, reading: reading.id }), showProgress);
    location.href = address("/correct/", { run: run.id });
  };
  const button = (run) => element("button", { onclick: guarded(send(run)) }, fill(gettext("Correct the %(job)s"), { job: kindOf(run) }));
  $("onward").replaceChildren(...chosen.filter((run) => run.task).map(button));
}

$("text").oninput = () => ($("file").value = "");
$("form").onsubmit = guarded(async () => {
  const chosen = runs.filter((_, number) => boxes[number].checked);
  const form = new FormData();
  chosen.forEach((run) => form.append("models", run.id));
  $("file").files.length ? form.append("file", $("file").files[0]) : form.append("text", $("text").value);
  $("result").hidden = true;
  try {
    showProgress({});
    const reading = await finished("readings", await post("readings", form), showProgress);
    show(reading, 0, chosen);
    offer(reading, chosen);
    $("result").hidden = false;
  } finally {
    showProgress(null);
  }
});
