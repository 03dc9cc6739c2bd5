// The chosen step: who wrote what, as a field diff or as the whole object.

const CONTEXT_LINES = 2;
const MOST_LINES = 4000;

function drawStep() {
  const step = state.step;
  const [node, writer] = [nodes[step.node], writers[step.writer].text];
  const badges = new Map(rolesOf(step).map((role) => [(answered(role.card) ? role.name : role.part).toUpperCase(), role.part]));
  const when = step.time === null && !step.recalled ? "time unknown" : `${step.recalled ?? clock(step.time)} UTC`;
  const by = step.ending && step.roles.every((role) => answered(role.card))
    ? html("p", {}, html("b", {}, step.ending))
    : html("p", {}, step.action, writer && [" by ", html("b", {}, writer)]);
  const remarks = html("p", { class: "muted" });
  byId("step").replaceChildren(
    html("p", { class: "subject" }, [...badges].map(([word, part]) => html("span", { class: `badge ${part}` }, word)), subject(node)),
    by,
    html("p", { class: "muted" }, unbroken([when, step.version && `resourceVersion ${step.version}`, node.place].filter(Boolean).join(" · "))),
    remarks,
  );
  detailOf(step).then((detail) => {
    if (step !== state.step || !isShown(step)) return;
    remarks.textContent = detail.remarks;
    const nothingToCompare = step.action !== "changed" && !detail.changes.length && !detail.note;
    (state.raw || nothingToCompare ? drawRaw : drawDiff)(detail);
    byId("body").dataset.step = step.number;
  }, () => byId("body").replaceChildren(html("p", { class: "empty" }, "This version cannot be unpacked: the page is damaged, or the browser is too old.")));
}

function drawNoStep() {
  byId("step").replaceChildren(html("p", { class: "muted" }, "No step passes the filters."));
  for (const id of ["body", "graph"]) byId(id).replaceChildren();
}

const lineShape = (text, look) => html("div", { class: classes("line", look) }, text);

function drawDiff({ changes, note }) {
  const [noise, signal] = [true, false].map((wanted) => changes.filter((change) => change.noise === wanted));
  const aside = signal.length && noise.length && !state.noise;
  const rest = noise.map(changeShape);
  byId("body").replaceChildren(
    ...(note ? [html("p", { class: "change line muted" }, note)] : []),
    ...signal.map(changeShape),
    ...(aside ? [html("details", {}, html("summary", {}, `${plural(noise.length, "field")} of status and bookkeeping`), rest)] : rest),
    ...(changes.length || note ? [] : [html("p", { class: "muted" }, "Only managedFields or the resourceVersion changed.")]),
  );
  byId("body").scrollTop = 0;
}

/** Lines that both values start or end with are cut down to a little context. */
function changeShape(change) {
  const [before, after] = ["old", "new"].map((side) =>
    (side in change ? yamlLines(change[side]).map((line) => line.text) : ["(absent)"]));
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const part = (lines, from, to, sign, look) =>
    lines.slice(Math.max(0, from), to).slice(0, MOST_LINES).map((text) => lineShape(`${sign} ${text}`, look));
  return html("div", { class: classes("change", change.noise && "noise") },
    html("code", {}, change.field, change.by && html("span", { class: "muted" }, ` by ${change.by}`)),
    change.gist ? [lineShape(change.gist, "changed")] : [],
    part(after, head - CONTEXT_LINES, head, " ", "muted"),
    part(before, head, before.length - tail, "−", "removed"),
    part(after, head, after.length - tail, "+", "added"),
    part(after, after.length - tail, after.length - tail + CONTEXT_LINES, " ", "muted"));
}

function drawRaw({ object, changes }) {
  const marked = changes.filter((change) => state.noise || !change.noise || state.step.noise);
  const changed = (line) => marked.some(({ pointer }) => line.pointer === pointer || line.pointer.startsWith(`${pointer}/`));
  const lines = yamlLines(object);
  const shapes = lines.slice(0, MOST_LINES).map((line) => lineShape(line.text, changed(line) && "changed"));
  if (lines.length > MOST_LINES) {
    shapes.push(lineShape(lines.slice(MOST_LINES).map((line) => line.text).join("\n")));
  }
  const body = byId("body");
  body.replaceChildren(...shapes);
  body.scrollTop = (body.querySelector(".changed")?.offsetTop ?? 0) - body.clientHeight / 3;
}
