import { PAGE, $, SPAN_FORMATS, downloads, element, fill, finished, get, guarded, inScript, pager, percent, post, runMenu } from "./common.js";
import { Editor } from "./editor.js";

const chosen = await runMenu("labeller", "classifier");
let page = 0;
let listed = [];

const editor = new Editor(
  (saved) => drawQueue((listed = listed.map((passage) => (passage.id === saved.id ? saved : passage)))),
  () => load(page),
);

function drawQueue() {
  const row = (passage) => {
    const state = passage.confirmed ? `✓ ${gettext("confirmed")}` : percent(passage.certainty);
    const onclick = () => drawQueue(editor.open(chosen(), passage));
    const className = `queued ${passage.id === editor.passage.id ? "open" : ""}`;
    return element("button", { className, onclick }, element("span", { className: "aside" }, state), inScript(element("span", {}, passage.text), chosen().language));
  };
  $("queue").replaceChildren(...listed.map(row));
}

async function follow(job) {
  $("retrain").disabled = true;
  try {
    const { result } = await finished("jobs", job, ({ message }) => $("retraining").replaceChildren(element("progress"), ` ${message}`));
    const values = { ...result, before: percent(result.before), after: percent(result.after) };
    $("retraining").textContent = fill(gettext("F1 on %(held_out)s held-out items: %(before)s before, and %(after)s after learning %(learnt)s passages. The new model is %(model)s."), values);
  } catch (error) {
    $("retraining").textContent = error.message;
  } finally {
    $("retrain").disabled = false;
  }
}

async function load(to) {
  const run = chosen();
  const found = await get("passages", { run: run.id, skip: PAGE * to });
  [page, listed] = [to, found.passages];
  $("count").textContent = fill(gettext("%(confirmed)s of %(total)s passages are confirmed."), found);
  $("empty").hidden = !($("editor").hidden = !listed.length);
  if (!listed.length) return found;
  editor.open(run, listed[0]);
  drawQueue();
  pager(page, Math.ceil(found.total / PAGE), load);
  downloads("/api/export", { run: run.id }, run.task === "classify" ? ["jsonl", "xlsx"] : SPAN_FORMATS);
  return found;
}

$("run").onchange = guarded(async () => {
  const { retraining } = await load(0);
  $("retraining").textContent = "";
  if (retraining) follow(await get(`jobs/${retraining}`));
});
$("retrain").onclick = guarded(async () => follow(await post("retrain", { run: chosen().id })));
if (chosen().id) $("run").onchange();
