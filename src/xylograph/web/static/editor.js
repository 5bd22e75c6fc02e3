// One passage under the mouse and the keyboard. Each change is saved before the next is made.
import { $, DOUBTFUL, element, fill, guarded, inScript, note, percent, post } from "./common.js";
import { cellsOf, moved, overlaid, spanAt, tidied, toggled } from "./edits.js";

export class Editor {
  #queue = Promise.resolve();
  #undone = [];

  /** `onSaved` gets the passage as it is stored, and `onConfirmed` is the time to open the next. */
  constructor(onSaved, onConfirmed) {
    this.onSaved = onSaved;
    const actions = {
      boundary: () => this.#changeSpans((spans, cell) => (this.run.task === "ner" ? spans : toggled(spans, cell, this.run.labels[0], this.clauses))),
      earlier: () => this.#moveEnd(-1),
      later: () => this.#moveEnd(1),
      remove: () => this.#changeSpans((spans, cell) => this.#removed(spans, cell)),
      undo: () => this.#undo(),
      confirm: async () => (await this.#change({ confirmed: true })) && onConfirmed(),
    };
    for (const [id, act] of Object.entries(actions)) $(id).onclick = () => this.#later(act);
    const keys = { " ": "boundary", "[": "earlier", "]": "later", Delete: "remove", Backspace: "remove", Enter: "confirm" };
    $("passage").onkeydown = (event) => {
      const command = event.ctrlKey || event.metaKey;
      const act = command ? event.key === "z" && actions.undo : (actions[keys[event.key]] ?? this.#keyAction(event));
      if (!act) return;
      event.preventDefault();
      this.#later(act);
    };
    $("passage").onmousedown = $("passage").onmouseover = (event) => {
      const at = Number(event.target.dataset.cell);
      if (event.buttons === 1 && at >= 0) this.#later(() => this.#select(at, event.shiftKey || event.type === "mouseover"));
    };
    $("new-label").onkeydown = ({ key, target, isComposing }) => {
      const label = target.value.trim();
      if (key !== "Enter" || isComposing || !label) return;
      target.value = "";
      this.#later(() => this.#label(label));
    };
  }

  open(run, passage) {
    Object.assign(this, { run, passage, cursor: 0, anchor: 0, clauses: ["break", "punctuate"].includes(run.task) });
    $("span-tools").hidden = run.task === "classify";
    $("boundary").hidden = run.task === "ner";
    $("remove").hidden = ["segment", "pos"].includes(run.task);
    $("new-label").hidden = $("labels").hidden = ["segment", "break"].includes(run.task);
    const button = (label, at) => element("button", { onclick: () => this.#later(() => this.#label(label)) }, element("bdi", {}, label), at < 9 && element("kbd", {}, at + 1));
    $("labels").replaceChildren(...run.labels.map(button));
    $("saved").textContent = "";
    this.#draw();
    $("passage").focus();
  }

  #later(act) {
    this.#queue = this.#queue.then(guarded(act)).then(() => $("passage").focus());
  }

  #keyAction({ key, shiftKey }) {
    const onward = this.run.language.direction === "rtl" ? -1 : 1;
    const step = { ArrowRight: onward, ArrowLeft: -onward, ArrowDown: 1, ArrowUp: -1, Home: -Infinity, End: Infinity }[key];
    if (step) return () => this.#select(this.cursor + step, shiftKey);
    const label = /^[1-9]$/.test(key) ? this.run.labels[key - 1] : this.clauses && this.run.labels.find((mark) => mark.normalize("NFKC") === key.normalize("NFKC"));
    return label && (() => this.#label(label));
  }

  #select(at, extend) {
    this.cursor = Math.max(0, Math.min(at, this.cells.length - 1));
    if (!extend) this.anchor = this.cursor;
    const [first, last] = [this.anchor, this.cursor].sort((a, b) => a - b);
    this.nodes.forEach((node, number) => node.classList.toggle("selected", this.run.task !== "classify" && first <= number && number <= last));
  }

  #removed(spans, cell) {
    const own = spanAt(spans, cell);
    if (own && this.clauses) return toggled(spans, this.cells.find((each) => each.end === own[1]), "", true);
    return spans.filter((span) => span !== own || this.run.task !== "ner");
  }

  #moveEnd(step) {
    return this.#changeSpans((spans, cell) => (spanAt(spans, cell) ? moved(spans, spanAt(spans, cell), this.cells, step) : spans));
  }

  #label(label) {
    if (this.run.task === "classify") return this.#change({ label });
    return this.#changeSpans((spans, cell) => {
      const own = spanAt(spans, cell);
      if (this.clauses) return own ? overlaid(spans, [own[0], cell.end, label]) : toggled(spans, cell, label, true);
      const [first, last] = [this.anchor, this.cursor].sort((a, b) => a - b);
      const extent = own && first === last ? own.slice(0, 2) : [this.cells[first].start, this.cells[last].end];
      return overlaid(spans, [...extent, label], this.run.task === "ner");
    });
  }

  #changeSpans(change) {
    const { annotation, text } = this.passage;
    return this.run.task !== "classify" && this.#change({ spans: tidied(change(annotation.spans, this.cells[this.cursor]), text) });
  }

  async #change(changes, settles) {
    const { id, annotation: base } = this.passage;
    const annotation = { ...base, ...changes };
    const taken = await this.#save(id, { base, annotation, settles });
    if (taken) this.#undone.push({ id, run: this.run, change: { base: annotation, annotation: base } });
    return taken;
  }

  /** It takes back only this person's change, even in a passage that they have left. */
  async #undo() {
    const last = this.#undone.at(-1);
    if (last?.run !== this.run) return;
    await this.#save(last.id, last.change);
    this.#undone.pop();
  }

  async #save(id, change) {
    const known = this.passage.clashes.map((clash) => clash.id);
    $("saved").textContent = "";
    this.passage = await post(`passages/${id}`, change);
    $("saved").textContent = gettext("Saved");
    this.#draw();
    this.onSaved(this.passage);
    return this.passage.clashes.every((clash) => known.includes(clash.id));
  }

  #draw() {
    const { text, annotation, spans = [], label, by, confidence, clashes } = this.passage;
    this.cells = cellsOf(text, annotation.spans);
    const styleOf = (span) => (span.by === "person" ? "person" : span.confidence < DOUBTFUL ? "doubt" : "");
    const drawn = [];
    this.nodes = this.cells.map((cell, at) => {
      const span = spans.find(({ start, end }) => start <= cell.start && cell.start < end);
      const last = span?.end === cell.end;
      const node = element("span", { className: span && (last || !this.clauses) ? `${styleOf(span)} ${this.run.task === "ner" ? "entity" : ""}` : "" }, cell.text);
      node.dataset.cell = at;
      const shown = last && this.run.task !== "segment" && !(this.clauses && this.cells[at + 1]?.text === span.label);
      drawn.push(node, ...(last ? [note(this.clauses ? "mark" : this.run.task, shown ? span.label : "")] : []));
      return node;
    });
    if (label) drawn.push(note(`verdict ${styleOf({ by, confidence })}`, by === "model" ? `${label} ${percent(confidence)}` : label));
    inScript($("passage"), this.run.language, true).replaceChildren(...drawn);
    this.#select(this.cursor, false);
    $("clashes").replaceChildren(...clashes.map((clash) => this.#clash(clash)));
  }

  #clash({ id, author, annotation }) {
    const signs = Array.from(this.passage.text);
    const differing = annotation.spans.filter((span) => !this.passage.annotation.spans.some((other) => `${other}` === `${span}`));
    const version = annotation.label ?? differing.map(([start, end, label]) => `${signs.slice(start, end).join("")}/${label}`).join(" ");
    const settle = (text, changes) => element("button", { onclick: () => this.#later(() => this.#change(changes, id)) }, text);
    const message = fill(gettext("Two people changed the same place. The other version, by %(author)s, is kept:"), { author: author || "?" });
    return element("p", { className: "row clash" }, message, element("bdi", {}, version || "—"), settle(gettext("Take that one"), annotation), settle(gettext("Keep this one"), {}));
  }
}
