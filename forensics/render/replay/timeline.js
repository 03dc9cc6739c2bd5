// A lane for each writer. Distance grows with the logarithm of time, so that a burst is spread
// out and an idle hour does not push it off the screen. Only what is in view is drawn.

const timeline = { xs: [], gaps: [], rows: new Map(), firstInLane: new Map(), top: 0, lane: 0, head: 0, start: 0, span: 1, columns: null };

function layOutTimeline() {
  const [unit, shown] = [rem(), state.shown];
  timeline.firstInLane = new Map(shown.toReversed().map((step) => [step.lane, step.index]));
  const used = [...timeline.firstInLane.keys()].sort((a, b) => a - b);
  timeline.rows = new Map(used.map((lane, row) => [lane, row]));
  timeline.top = 2.6 * unit;
  timeline.head = Number(getComputedStyle(byId("timeline")).getPropertyValue("--lane-head")) * unit;
  const share = timeline.head ? 0 : (innerHeight * 0.39 - timeline.top) / used.length;
  timeline.lane = timeline.head + Math.max(2.15 * unit, Math.min(3 * unit, share));
  byId("lanes").style.setProperty("--lane", `${timeline.lane}px`);

  // A gap's two ends take places among the steps, so that its shading always has a width.
  const ends = data.gaps.flatMap((gap) => [gap.start, gap.end]).sort((a, b) => a - b);
  const endXs = new Map();
  let [x, last, pending] = [0, null, 0];
  const advance = (time, least) => {
    const idle = last === null || time === null ? 0 : Math.max(0, time - last);
    x += (least + Math.min(0.55 * Math.log10(1 + idle), 3.2)) * unit;
    last = time ?? last;
    return x;
  };
  const passEnds = (time) => {
    for (; pending < ends.length && ends[pending] < time; pending++) {
      if (!endXs.has(ends[pending])) endXs.set(ends[pending], advance(ends[pending], 3));
    }
  };
  const captionEnds = new Map();
  const xs = shown.map((step) => {
    if (step.time !== null) passEnds(step.time);
    advance(step.time, Math.max(4.2, ((captionEnds.get(step.lane) ?? x) - x) / unit));
    captionEnds.set(step.lane, x + 10.5 * unit);
    return x;
  });
  passEnds(Infinity);

  const [room, margin, tail] = [byId("track").clientWidth, 2 * unit, 14 * unit];
  const origin = Math.min(xs[0] ?? Infinity, endXs.get(ends[0]) ?? Infinity, x);
  const stretch = Math.max(1, Math.min(3, (room - margin - tail) / (x - origin || 1)));
  const placed = (at) => margin + (at - origin) * stretch;
  timeline.xs = xs.map(placed);
  timeline.gaps = data.gaps.map((gap) => (
    { ...gap, left: placed(endXs.get(gap.start)), right: placed(endXs.get(gap.end)) }
  ));
  const times = [shown.find((step) => step.time)?.time, shown.findLast((step) => step.time)?.time, ends[0], ends.at(-1)];
  timeline.columns = null;
  timeline.start = Math.min(...times.filter(Boolean));
  timeline.span = Math.max(...times.filter(Boolean)) - timeline.start || 1;
  byId("extent").style.width = `${Math.max(room, Math.floor(placed(x) + tail))}px`;
}

const laneTop = (step) => timeline.top + timeline.rows.get(step.lane) * timeline.lane;
const laneY = (step) => laneTop(step) + (timeline.head + timeline.lane) / 2;
const inFuture = (step) => state.hide && step.index > state.step.index;

function followStep() {
  const [track, outer] = [byId("track"), byId("lanes-and-track")];
  const x = timeline.xs[placeOf(state.step)];
  if (x === undefined) return;
  const offset = x - track.scrollLeft;
  if (offset < track.clientWidth * 0.08 || offset > track.clientWidth - 12 * rem()) {
    track.scrollLeft = x - track.clientWidth * 0.35;
  }
  const y = laneY(state.step) - outer.scrollTop;
  if (y < timeline.lane || y > outer.clientHeight - timeline.lane / 2) {
    outer.scrollTop += y - outer.clientHeight / 2;
  }
}

function drawLanes() {
  byId("lanes").replaceChildren(...[...timeline.rows.keys()].map((index) => {
    const { name, detail } = lanes[index];
    return inFuture(steps[timeline.firstInLane.get(index)])
      ? html("div", {}, html("b", { class: "muted" }, "?"))
      : html("div", { title: `${name} ${detail}` }, html("b", {}, name), detail && !state.hide && html("small", {}, detail));
  }));
}

function drawTimeline() {
  const { xs, rows, top, lane } = timeline;
  const [left, width, unit] = [byId("track").scrollLeft, byId("track").clientWidth, rem()];
  const height = top + Math.max(rows.size, 1) * lane;
  const from = Math.max(0, bisect(xs.length, (place) => xs[place] < left) - 2);
  const to = Math.min(xs.length, bisect(xs.length, (place) => xs[place] < left + width) + 1);
  const places = Array.from({ length: to - from }, (_, offset) => from + offset)
    .filter((place) => !inFuture(state.shown[place]));
  const current = placeOf(state.step);
  const here = state.shown[current] === state.step;

  const hatch = { id: "hatch", width: 9, height: 9, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  const notice = (x, text) => svg("text", { class: "notice", x, y: top + lane * 0.62 }, text);
  fill(byId("marks"), { width, height, viewBox: `${left} 0 ${width} ${height}` }, []).replaceChildren(
    svg("defs", {}, svg("pattern", hatch, svg("line", { y2: 9 }))),
    svg("g", {}, [...rows.values()].filter((row) => row % 2 === 0).map((row) =>
      svg("rect", { class: "band", x: left, y: top + row * lane, width, height: lane }))),
    svg("g", {}, timeline.gaps.filter((gap) => gap.right > left && gap.left < left + width)
      .map((gap) => gapShape(gap, left, width, height))),
    svg("g", {}, here && svg("rect", { class: "cursor", x: xs[current] - unit, y: top, width: 2 * unit, height })),
    svg("g", {}, axis(places, unit, height)),
    svg("g", {}, arcs(places)),
    svg("g", {}, places.map((place) => mark(place, unit))),
    svg("g", {}, !xs.length && notice(left + unit, "No step passes the filters.")),
  );
  drawOverview(state.shown[from], state.shown[to - 1]);
}

function gapShape(gap, left, width, height) {
  const [start, end] = [Math.max(gap.left, left), Math.min(Math.max(gap.right, gap.left + 4), left + width)];
  return svg("g", {},
    svg("title", {}, gap.text),
    svg("rect", { class: "gap", x: start, y: timeline.top, width: end - start, height: height - timeline.top }),
    svg("text", { class: "gap-label", x: (start + end) / 2, y: height - 8 }, `gap, ${duration(gap.end - gap.start)}`));
}

function axis(places, unit, height) {
  let free = -Infinity;
  return places.flatMap((place) => {
    const [step, before, x] = [state.shown[place], state.shown[place - 1], timeline.xs[place]];
    const parts = [svg("line", { class: "tick", x1: x, x2: x, y1: 1.35 * unit, y2: height })];
    if (x >= free) {
      const label = step.recalled ?? clock(step.time);
      parts.push(svg("text", { class: "time", x: x - 1.6 * unit, y: 1.05 * unit }, label));
      free = x + (5.8 * unit * Math.max(label.length, 12)) / 12;
    }
    if (before && before.time !== null && step.time !== null) {
      const idle = step.time - before.time;
      const at = { x: (x + timeline.xs[place - 1]) / 2, y: 2.2 * unit };
      parts.push(svg("text", { class: classes("delta", idle < 1000 && "burst"), ...at }, `+${duration(idle)}`));
    }
    return parts;
  });
}

/** A line from each write to the one that undid it. It runs between two lanes, clear of the captions. */
function arcs(places) {
  const involved = new Set(places.flatMap((place) => state.shown[place].roles.map((role) => role.card)));
  if (state.card) involved.add(state.card);
  return [...involved].filter((card) => card.arcs && answered(card)).flatMap((card) => card.cites.slice(1).flatMap((cite, before) => {
    const ends = [steps[card.cites[before].step], steps[cite.step]];
    if (cite.part !== "undo" || ends.some((step) => inFuture(step) || !isShown(step))) return [];
    const [[x1, y1], [x2, y2]] = ends.map((step) => [timeline.xs[placeOf(step)], laneY(step)]);
    const between = laneTop(ends[0]) + (y2 < y1 ? 0 : timeline.lane);
    const [away, back] = [between - y1, y2 - between].map((rise) => 8 * Math.sign(rise));
    const d = `M${x1},${y1} V${between - away} q0,${away} 8,${away} H${x2 - 8} q8,0 8,${back} V${y2}`;
    return svg("path", { class: classes("arc", card === state.card && "current"), d });
  }));
}

function mark(place, unit) {
  const step = state.shown[place];
  const [x, y, part, r] = [timeline.xs[place], laneY(step), partOf(step), 0.55 * unit];
  const neighbour = state.shown.slice(place + 1, place + 6).findIndex((later) => later.lane === step.lane && !inFuture(later));
  const room = neighbour < 0 ? 15 * unit : Math.min(18 * unit, timeline.xs[place + 1 + neighbour] - x);
  const outline = {
    edit: `M${x - r},${y - r} h${2 * r} v${2 * r} h${-2 * r} z`,
    undo: `M${x},${y - 1.35 * r} l${1.35 * r},${1.35 * r} l${-1.35 * r},${1.35 * r} l${-1.35 * r},${-1.35 * r} z`,
  }[part];
  return svg("g", { class: classes("mark", part, step.noise && "noise"), "data-step": step.number, onclick: () => goTo(step) },
    svg("title", {}, `${subject(nodes[step.node])}: ${step.caption}`),
    svg("rect", { class: "target", x: x - unit, y: y - timeline.lane / 2, width: room, height: timeline.lane }),
    outline ? svg("path", { class: "shape", d: outline }) : svg("circle", { class: "shape", cx: x, cy: y, r: step.noise ? r * 0.6 : r * 0.9 }),
    step === state.step && svg("circle", { class: "ring", cx: x, cy: y, r: 0.92 * unit }),
    captionShape(step, x + 1.15 * unit, y, room - 2.2 * unit, unit));
}

/** Its backing hides the lines that pass through its lane. */
function captionShape(step, x, y, space, unit) {
  const [node, large, small] = [nodes[step.node], 0.8 * unit, 0.76 * unit];
  const roomy = widthOf(subject(node), large, true) <= space;
  const kind = `${roomy ? node.kind : fit(node.short, space / 2, large)}/`;
  const name = fit(node.name, space - widthOf(kind, large), large, true);
  const detail = fit(step.caption, space, small);
  const width = Math.max(widthOf(kind, large) + widthOf(name, large, true), widthOf(detail, small));
  const look = classes("backing", timeline.rows.get(step.lane) % 2 === 0 && "banded");
  return [
    svg("rect", { class: look, x: x - 1, y: y - 0.9 * unit, width: width + 2, height: 1.93 * unit }),
    svg("text", { class: "caption", x, y: y - 0.12 * unit }, svg("tspan", { class: "kind" }, kind), name),
    svg("text", { class: "caption-detail", x, y: y + 0.78 * unit }, detail),
  ];
}

/** Every step that is shown, in true proportion, with the part in view marked. */
function drawOverview(first, last) {
  const canvas = byId("overview");
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const [pen, style] = [canvas.getContext("2d"), getComputedStyle(canvas)];
  pen.scale(devicePixelRatio, devicePixelRatio);
  const at = (time) => 4 + ((time - timeline.start) / timeline.span) * (width - 10);
  const bar = (colour, x, span, inset) => {
    pen.fillStyle = style.getPropertyValue(colour);
    pen.fillRect(x, inset, span, height - 2 * inset);
  };
  if (first?.time && last?.time) bar("--accent-wash", at(first.time) - 3, at(last.time) - at(first.time) + 8, 0);
  for (const gap of data.gaps) bar("--line", at(gap.start), Math.max(2, at(gap.end) - at(gap.start)), 0);
  timeline.columns ??= [...groupBy(state.shown.filter((step) => step.time), (step) => Math.round(at(step.time)))]
    .map(([x, group]) => ({ x, first: group[0], undone: group.some((step) => step.roles.some((role) => role.part === "undo")) }));
  for (const { x, first, undone } of timeline.columns) {
    if (!inFuture(first)) bar(undone && !state.hide ? "--undo" : "--muted", x, 2, height / 4);
  }
  if (state.step.time !== null) bar("--accent", at(state.step.time) - 0.5, 3, 0);
}

function stepNearOverview(event) {
  const time = timeline.start + ((event.offsetX - 4) / (event.target.clientWidth - 10)) * timeline.span;
  const distance = (step) => Math.abs((step.time ?? Infinity) - time);
  return state.shown.reduce((best, step) => (distance(step) < distance(best) ? step : best), state.shown[0]);
}
