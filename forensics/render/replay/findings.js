// The findings, each of which jumps to its evidence. With answers hidden, each is a question.

const JUMPS_SHOWN = 12;
let openCard = null;

const openFix = () => state.card?.element.querySelector("details[open]");

function listCards() {
  const [listed, all] = [state.listed, cards].map((some) => some.length.toLocaleString("en"));
  byId("findings-title").textContent = `${state.hide ? "Questions" : "Findings"} (${listed === all ? all : `${listed} of ${all}`})`;
  const [list, elements] = [byId("findings"), state.listed.map(drawCard)];
  const nothing = state.hide ? "Was anything reverted? Untick Hide answers to see." : data.nothing;
  if (!elements.length) elements.push(html("p", { class: "empty" }, cards.length ? "None passes the filters." : nothing));
  if (elements.length === list.children.length && elements.every((element, n) => element === list.children[n])) return;
  list.replaceChildren();
  fill(list, {}, elements);
  if (state.card) showInList(state.card.element);
}

function drawCards() {
  const card = state.card;
  for (const each of [openCard, card]) if (each) drawCard(each);
  if (card && card !== openCard) showInList(openFix() ?? card.element);
  openCard = card;
  card?.element.querySelectorAll(".jumps button").forEach((button, n) => {
    button.setAttribute("aria-pressed", steps[card.cites[n].step] === state.step);
  });
}

function showInList({ offsetTop, offsetHeight }) {
  const list = byId("findings");
  if (offsetTop < list.scrollTop || offsetTop + offsetHeight > list.scrollTop + list.clientHeight) {
    list.scrollTop = offsetTop;
  }
}

/** A card is filled again only when it would look different, so that it keeps its focus and open fixes. */
function drawCard(card) {
  const [open, told] = [card === state.card, answered(card)];
  const element = card.element ??= html("article", {}, html("button", { onclick: () => choose(card) }));
  if (card.look === `${open} ${told}`) return element;
  card.look = `${open} ${told}`;
  const [heading, more] = element.children;
  if (more?.contains(document.activeElement)) heading.focus({ preventScroll: true });
  more?.remove();
  element.className = classes("card", open && "open");
  const [word, tone] = told ? [card.word, card.tone] : [`Question ${card.index + 1}`, ""];
  fill(heading, { "aria-expanded": open }, []).replaceChildren(
    html("span", { class: `badge ${tone}` }, word),
    html("b", {}, card.subject),
    ...card.fields.slice(0, told ? undefined : 1).map((field) => html("code", {}, field)));
  if (open) element.append(html("div", { class: "more" }, told ? answerShapes(card) : questionShapes(card)));
  return element;
}

const questionShapes = (card) => [
  html("p", { class: "answer" }, card.question),
  html("div", {}, html("button", { id: "reveal", onclick: () => reveal(card) }, "Reveal the answer")),
];

function answerShapes(card) {
  const jump = (cite) => html("button",
    { onclick: () => goTo(steps[cite.step], card) },
    cite.label ?? `${cite.name} · rv ${steps[cite.step].version || "unknown"}`);
  const more = card.cites.length - JUMPS_SHOWN;
  const paragraph = (text) => html("p", {}, text.split(/`([^`]+)`/).flatMap((part, n) => (n % 2 ? html("code", {}, unbroken(part)) : unbroken(part))));
  const commands = (lines) => lines.map((line) => html("pre", {}, unbroken(line)));
  const fixShape = (fix) => html("details", {}, html("summary", {}, fix.title),
    paragraph(fix.summary), commands(fix.commands), fix.effects.map(paragraph),
    fix.undo.length > 0 && [paragraph("To undo it:"), ...commands(fix.undo)]);
  return [
    html("p", { class: "answer" }, card.answer),
    html("div", { class: "jumps" }, card.cites.slice(0, JUMPS_SHOWN).map(jump), more > 0 && html("span", { class: "muted" }, `and ${more} more`)),
    html("dl", {}, card.rows.flatMap(([label, texts]) => [html("dt", {}, label), html("dd", {}, texts.map(paragraph))])),
    ...card.fixes.map(fixShape),
  ];
}

function choose(card) {
  const own = stepsOf(card);
  goTo(own.find((step) => !filtersHiding(step).length) ?? own[0] ?? state.step, card);
}

function reveal(card) {
  state.revealed.add(card);
  const undoing = card.cites.find((cite) => cite.part === "undo");
  goTo(undoing && undoing.step > state.step.index ? steps[undoing.step] : state.step, card);
}

/** The question that is asked at this step, or that the next one would give away. */
function dueQuestion() {
  const next = state.shown[placeOf(state.step) + 1];
  const asked = state.step.roles.filter(({ card }) => card.cites[0].step === state.step.index);
  const told = next?.roles.filter((role) => role.part === "undo") ?? [];
  return [...asked, ...told].map((role) => role.card).find((card) => !answered(card) && state.listed.includes(card));
}
