import { $, element, fill, guarded, inScript, percent, post, runMenu } from "./common.js";

const chosen = await runMenu("translator");
const KINDS = {
  attested: gettext("Attested translation"),
  draft: gettext("Machine draft: check it"),
  nearest: gettext("Translation of a similar sentence, and not of yours"),
};
const badge = (kind, text) => element("span", { className: `badge ${kind}` }, text);

function sentenceOf(sentence, run) {
  const original = (text) => inScript(element("span", {}, text), run.language);
  const rendering = (text) => element("span", { lang: run.target, dir: "auto" }, text);
  const attested = sentence.attested.map((each) =>
    element("p", { className: "attested" }, original(each.source), " ", rendering(each.target), " ", element("span", { className: "aside" }, `${each.book}, ${each.place} · ${percent(each.similarity)}`)),
  );
  const words = sentence.words.map((word) =>
    element("div", { className: "word" }, original(word.text), word.glosses.map((gloss) => Object.assign(rendering(gloss.text), { title: percent(gloss.share) }))),
  );
  const { lead } = sentence;
  return element(
    "section",
    { className: "sentence" },
    element("p", {}, original(sentence.text)),
    lead && element("p", { className: "lead" }, badge(lead.kind, KINDS[lead.kind]), rendering(lead.text)),
    element("h3", {}, gettext("Closest attested translations")),
    attested.length ? attested : element("p", { className: "aside" }, gettext("None is close.")),
    element("h3", {}, gettext("Word glosses, learnt by machine from aligned text")),
    element("div", { className: "words" }, words),
    lead?.kind !== "draft" && element("details", {}, element("summary", {}, gettext("The network's guess, which is not a translation")), rendering(sentence.machine)),
  );
}

$("form").onsubmit = guarded(async () => {
  const run = chosen();
  $("paragraphs").replaceChildren(element("progress"));
  const found = await post("translate", { run: run.id, text: $("text").value }).finally(() => $("paragraphs").replaceChildren());
  const paragraph = ({ translation, sentences }) => {
    const whole = translation ? [badge(translation.kind, KINDS[translation.kind]), element("span", { lang: run.target }, translation.text)] : gettext("There is no translation good enough to offer. The aids below may help.");
    const repeats = translation && sentences.length === 1;
    return element("article", { className: "card" }, !repeats && element("p", { className: "whole" }, whole), sentences.map((each) => sentenceOf(each, run)));
  };
  $("paragraphs").replaceChildren(...found.paragraphs.map(paragraph));
  const scores = Object.fromEntries(Object.entries(found.scores).map(([system, { chrf }]) => [system, (100 * chrf).toFixed(1)]));
  $("scores").textContent = fill(gettext("chrF on held-out text: the network %(seq2seq)s, the nearest translation %(nearest)s, a copy of the original %(copy)s."), scores);
});
