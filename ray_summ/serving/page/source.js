// Draws a source with its evidence marked and its speakers coloured. Every piece of it is a text node.
const GOLDEN_ANGLE = 137.5;

export function drawSource(container, text, evidence, turns) {
  const characters = Array.from(text); // the service counts code points, and JavaScript counts UTF-16 units
  const speakers = [...new Set(turns.map((turn) => turn.speaker))];
  const coloured = turns.map((turn, at) => withName(characters, turn, turns[at - 1]?.end ?? 0));
  const bounds = [...evidence, ...coloured].flatMap((span) => [span.start, span.end]);
  const cuts = [...new Set([0, ...bounds, characters.length])].sort((a, b) => a - b);
  const [markAt, turnAt] = [evidence, coloured].map(walker);
  const pieces = document.createDocumentFragment();
  for (const [at, start] of cuts.slice(0, -1).entries()) {
    const [mark, turn] = [markAt(start), turnAt(start)];
    const piece = document.createElement(mark ? "mark" : "span");
    piece.textContent = characters.slice(start, cuts[at + 1]).join("");
    if (mark) piece.style.setProperty("--weight", mark.weight);
    if (turn) {
      piece.className = "spoken";
      piece.title = turn.speaker;
      piece.style.setProperty("--hue", 255 + GOLDEN_ANGLE * speakers.indexOf(turn.speaker));
    }
    pieces.append(piece);
  }
  container.replaceChildren(pieces);
  container.scrollTop = (container.querySelector("mark")?.offsetTop ?? 0) - container.clientHeight / 2;
}

function withName(characters, turn, previousEnd) {
  let start = turn.start;
  while (start > previousEnd && characters[start - 1] !== "\n") start--;
  return { ...turn, start };
}

// Gives the span that holds an offset, for offsets that only rise.
function walker(spans) {
  const ordered = spans.toSorted((a, b) => a.start - b.start);
  let at = 0;
  return (offset) => {
    while (ordered[at]?.end <= offset) at++;
    return ordered[at]?.start <= offset ? ordered[at] : undefined;
  };
}
