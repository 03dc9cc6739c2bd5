// The recording as the page holds it. Versions stay compressed until a step asks for one.

const data = JSON.parse(byId("data").textContent);
const { nodes, lanes, writers, cards } = data;

const steps = data.steps.map(
  ([number, time, node, lane, writer, version, action, noise, caption, changes, ending, chunk, slot, recalled], index) => (
    { index, number, time, node, lane, writer, version, action, noise, caption, changes, ending, chunk, slot, recalled, roles: [] }
  ),
);

cards.forEach((card, index) => {
  card.index = index;
  for (const cite of card.cites) steps[cite.step].roles.push({ card, ...cite });
});

const subject = (node) => `${node.kind}/${node.name}`;

const chunks = new Map();

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  // A number too long for JavaScript keeps its digits, where the browser offers them.
  const exact = (_, value, context) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source)
      ? BigInt(context.source)
      : value;
  const lines = (await new Response(stream).text()).split("\n");
  return (slot) => JSON.parse(lines[slot], exact);
}

/** A step's whole object, its changed fields, and what is known of its writer. */
async function detailOf(step) {
  if (!chunks.has(step.chunk)) {
    if (chunks.size >= 32) chunks.delete(chunks.keys().next().value);
    chunks.set(step.chunk, unpack(data.chunks[step.chunk]));
  }
  return (await chunks.get(step.chunk))(step.slot);
}

const state = {
  step: steps[0],
  shown: [],
  search: "",
  object: "",
  writer: "",
  noise: false,
  hide: data.quiz,
  raw: false,
  card: null,
  listed: [],
  revealed: new Set(),
};

const answered = (card) => !state.hide || state.revealed.has(card);

/** What a step is to the findings. While an answer is hidden, only its question shows. */
const rolesOf = (step) => step.roles.filter((role) => role.part === "edit" || answered(role.card));

function partOf(step) {
  const parts = rolesOf(step).map((role) => role.part);
  return ["undo", "edit"].find((part) => parts.includes(part)) ?? "";
}

/** Where a step is, or would be, among those that pass the filters. */
const placeOf = (step) => bisect(state.shown.length, (place) => state.shown[place].index < step.index);

const isShown = (step) => state.shown[placeOf(step)] === step;

/** All that the page shows of a step, and each name that kubectl has for its object. */
function textOf(step) {
  const [node, writer] = [nodes[step.node], writers[step.writer]];
  return step.text ??= [
    ...node.aliases.split(" ").map((kind) => `${kind}/${node.name}`), node.place, writer.text, ...writer.names,
    step.action, step.caption, step.changes, step.ending, step.version,
  ].join(" ").toLowerCase();
}

const FILTERS = {
  search: (step, text) => text.toLowerCase().split(/\s+/).every((word) => textOf(step).includes(word)),
  object: (step, number) => nodes[step.node].object === Number(number),
  writer: (step, name) => writers[step.writer].names.includes(name),
};

const filtersInUse = () => Object.keys(FILTERS).filter((name) => state[name]);
const filtersHiding = (step) => filtersInUse().filter((name) => !FILTERS[name](step, state[name]));

/** The steps that stand for a finding. A question has only its first, or a filter would answer it. */
function stepsOf(card) {
  const cited = card.cites.slice(0, answered(card) ? undefined : 1).map((cite) => steps[cite.step]);
  return cited.length || card.home === null ? cited : [steps[card.home]];
}

function applyFilters() {
  const filtered = filtersInUse().length > 0;
  const passes = (step) => !filtered || !filtersHiding(step).length;
  state.shown = steps.filter((step) => (state.noise || !step.noise) && passes(step));
  state.listed = filtered ? cards.filter((card) => stepsOf(card).some(passes)) : cards;
  if (!state.listed.includes(state.card)) state.card = null;
}
