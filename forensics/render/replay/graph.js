// The objects above and below a step's object, with the ties that held at that step.

const ties = data.ties.map(([source, target, kind, label, evidence, suspect, from, to]) => (
  { source, target, kind, label, evidence, suspect, from, to }
));
const [tiesInto, tiesOutOf] = [groupBy(ties, (tie) => tie.target), groupBy(ties, (tie) => tie.source)];
const BOX = { width: 184, short: 44, tall: 58, across: 198, down: 88 };
const CHILDREN_SHOWN = 2;
// A graph that would shrink further scrolls, so that its labels stay above 10 px.
const LEAST_SCALE = 0.85;

const holding = (list, step) => (list ?? []).filter((tie) => tie.from <= step.index && step.index < tie.to);

/** Boxes by key, each with a level: 0 for the step's object, and less for those above it. */
function neighbourhood(step) {
  const [boxes, edges] = [new Map(), []];
  const climb = (id, level, path) => {
    const known = boxes.get(id);
    if (known && known.level <= level) return;
    boxes.set(id, { level, id, node: nodes[id] });
    for (const tie of holding(tiesInto.get(id), step)) {
      if (tie.kind !== "source" && !path.includes(tie.source)) {
        if (!known) edges.push(tie);
        climb(tie.source, level - 1, [...path, tie.source]);
      }
    }
  };
  climb(step.node, 0, [step.node]);

  const children = holding(tiesOutOf.get(step.node), step).filter((tie) => !boxes.has(tie.target));
  const folded = children.length > CHILDREN_SHOWN ? children.splice(CHILDREN_SHOWN - 1) : [];
  for (const tie of children) {
    boxes.set(tie.target, { level: 1, id: tie.target, node: nodes[tie.target] });
    edges.push(tie);
  }
  if (folded.length) {
    const kinds = [...new Set(folded.map((tie) => nodes[tie.target].kind))].join(", ");
    boxes.set("fold", { level: 1, look: "fold", kind: kinds, name: `${folded.length} more` });
    const alike = folded.every((tie) => tie.kind === folded[0].kind);
    edges.push({ source: step.node, target: "fold", kind: alike ? folded[0].kind : "", label: alike ? folded[0].label : "", evidence: "" });
  }
  return { boxes, edges };
}

function drawGraph() {
  const step = state.step;
  const { boxes, edges } = neighbourhood(step);
  const rows = groupBy(boxes.values(), (box) => box.level);
  const top = Math.min(...rows.keys());
  for (const [level, row] of rows) {
    row.forEach((box, column) => {
      box.sources = holding(tiesInto.get(box.id), step).filter((tie) => tie.kind === "source");
      box.height = box.sources.length ? BOX.tall : BOX.short;
      box.x = (column - (row.length - 1) / 2) * BOX.across;
      box.y = (level - top) * BOX.down;
    });
  }
  const undoings = rolesOf(step).filter((role) => role.part === "undo" && boxes.has(role.party));
  const blows = [...new Map(undoings.map((role) => [role.party, role])).values()];
  const all = [...boxes.values()];
  const reach = Math.max(...all.map((box) => Math.abs(box.x))) + BOX.width / 2;
  const half = Math.max(reach + (blows.length && reach > BOX.width ? 30 : 10), BOX.width / 2 + 100);
  const height = Math.max(...all.map((box) => box.y)) + BOX.tall + 16;
  const head = (id, size) => svg("marker",
    { id, viewBox: "0 0 10 10", refX: 8, refY: 5, markerWidth: size, markerHeight: size, markerUnits: "userSpaceOnUse", orient: "auto" },
    svg("path", { d: "M0,0 L10,5 L0,10 z" }));
  const viewBox = `${-half} ${-BOX.tall / 2 - 8} ${2 * half} ${height}`;
  fill(byId("graph"), { viewBox }, []).replaceChildren(
    svg("defs", {}, head("head", 10), head("head-undo", 14)),
    ...edges.map((edge) => edgeShape(edge, boxes.get(edge.source), boxes.get(edge.target))),
    ...all.map((box) => boxShape(box, step)),
    ...blows.map((role) => findingShape(role, boxes.get(role.party), boxes.get(step.node))),
  );
  const [frame, focus] = [byId("graph-frame"), boxes.get(step.node)];
  Object.assign(byId("graph").style, { minWidth: `${2 * half * LEAST_SCALE}px`, minHeight: `${height * LEAST_SCALE}px` });
  frame.scrollTo((half + focus.x) * LEAST_SCALE - frame.clientWidth / 2, (focus.y + BOX.down) * LEAST_SCALE - frame.clientHeight);
}

function boxShape(box, step) {
  const { node, x, sources } = box;
  const [top, room] = [box.y - box.height / 2, BOX.width - 10];
  const reads = sources.length === 1 ? `reads ${sources[0].label}` : `reads ${sources.length} sources`;
  const gone = node && (node.gone ?? Infinity) <= step.index;
  const note = gone ? "gone" : node?.note;
  const kind = node ? [node.kind, note].filter(Boolean).join(", ") : box.kind;
  const focus = box.id === step.node;
  return svg("g", { class: classes("node", box.look, focus && "focus", focus && partOf(step), (gone || node?.unseen) && "gone") },
    svg("title", {}, [node ? `${subject(node)} ${node.place}` : kind, ...sources.map((tie) => tie.evidence)].join("\n")),
    svg("rect", { x: x - BOX.width / 2, y: top, width: BOX.width, height: box.height, rx: 7 }),
    svg("text", { class: "kind", x, y: top + 17 }, fit(kind, room, 12)),
    svg("text", { x, y: top + 35 }, fit(node?.name ?? box.name, room, 15, true)),
    sources.length > 0 && svg("text", { class: "reads", x, y: top + 51 }, fit(reads, room, 12)));
}

function edgeShape(edge, from, to) {
  const straight = to.level - from.level === 1;
  const lean = Math.sign(from.x - to.x);
  const [x1, y1] = straight ? [from.x - lean * 20, from.y + from.height / 2] : [from.x - BOX.width / 2, from.y];
  const [x2, y2] = straight ? [to.x + lean * 50, to.y - to.height / 2] : [to.x - BOX.width / 2, to.y];
  const bow = Math.min(x1, x2) - 70;
  const d = straight ? `M${x1},${y1} L${x2},${y2}` : `M${x1},${y1} C${bow},${y1} ${bow},${y2} ${x2},${y2}`;
  const outward = (x1 + x2) / 2 < -1;
  const at = straight
    ? { x: (x1 + x2) / 2 + (outward ? -1 : 1) * (lean ? 22 : 7), y: (y1 + y2) / 2 + 4, "text-anchor": outward ? "end" : "start" }
    : { x: bow + 26, y: y2 - 30, "text-anchor": "middle" };
  return svg("g", { class: classes("edge", edge.kind, edge.suspect && "suspect") },
    svg("title", {}, edge.evidence), svg("path", { d }), svg("text", at, edge.label));
}

/** It bows out on the side where its reconciler stands, so that it crosses no other box. */
function findingShape(role, from, to) {
  const side = from.x < to.x ? -1 : 1;
  const [x1, x2] = [from, to].map((box) => box.x + side * BOX.width / 2);
  const bow = side * (Math.max(side * x1, side * x2) + (from.x === to.x ? 50 : 30));
  return svg("g", { class: "edge finding" },
    svg("path", { d: `M${x1},${from.y} C${bow},${from.y} ${bow},${to.y} ${x2 + side * 3},${to.y}` }),
    svg("text", { x: x2 + side * 14, y: to.y + 23, "text-anchor": side > 0 ? "start" : "end" }, role.card.verb));
}
