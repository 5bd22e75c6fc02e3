// Changes to a passage's spans. A span is [start, end, label] in code points, and no list is changed in place.

/** The passage as what a reader takes for single signs, cut also where a span starts or ends. */
export function cellsOf(text, spans) {
  const signs = Array.from(text);
  const edges = new Set([0, ...spans.flatMap(([start, end]) => [start, end])]);
  let place = 0;
  for (const { segment } of new Intl.Segmenter().segment(text)) edges.add((place += Array.from(segment).length));
  const sorted = [...edges].sort((a, b) => a - b);
  return sorted.slice(1).map((end, at) => ({ start: sorted[at], end, text: signs.slice(sorted[at], end).join("") }));
}

export const spanAt = (spans, cell) => spans.find(([start, end]) => start <= cell.start && cell.start < end);

/** Without white space at their edges, and without those that are then empty. */
export function tidied(spans, text) {
  const signs = Array.from(text);
  const trimmed = spans.map(([start, end, label]) => {
    while (start < end && !signs[start].trim()) start++;
    while (start < end && !signs[end - 1].trim()) end--;
    return [start, end, label];
  });
  return trimmed.filter(([start, end]) => start < end).sort((a, b) => a[0] - b[0]);
}

/** Puts the span in. Those that it overlaps are cut back or, if `whole`, removed. */
export function overlaid(spans, [start, end, label], whole) {
  const rest = spans.flatMap((span) => {
    if (span[1] <= start || end <= span[0]) return [span];
    return whole ? [] : [[span[0], start, span[2]], [end, span[1], span[2]]];
  });
  return [...rest, [start, end, label]];
}

/** Ends a span after the cell or, if one ends there, joins it to the next. */
export function toggled(spans, cell, label, clauses) {
  const own = spanAt(spans, cell);
  if (!own) return [...spans, [spans.findLast((span) => span[1] <= cell.start)?.[1] ?? 0, cell.end, label]];
  if (cell.end < own[1]) return overlaid(spans, [own[0], cell.end, clauses ? label : own[2]]);
  const next = spans[spans.indexOf(own) + 1];
  if (!next) return clauses ? spans.filter((span) => span !== own) : spans;
  return overlaid(spans, [own[0], next[1], clauses ? next[2] : own[2]]);
}

/** Moves the end of a span by one cell. A span that starts there follows. */
export function moved(spans, own, cells, step) {
  const end = cells[cells.findIndex((cell) => cell.end === own[1]) + step]?.end;
  if (!(end > own[0])) return spans;
  return spans.map((span) => {
    if (span === own) return [own[0], end, own[2]];
    return span[0] === own[1] || (own[1] < span[0] && span[0] < end) ? [end, span[1], span[2]] : span;
  });
}
