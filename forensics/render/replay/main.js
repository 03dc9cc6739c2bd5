// Controls and keys.

const PLAY_MS = 1200;
const THEME = "forensics-theme";
let player = null;
// Whether the pointer, not Tab, gave a control the focus. If so, the keys still belong to the page.
let pointed = false;

function goTo(step, card) {
  if (!step) return;
  state.step = step;
  // A finding's evidence must show even where a filter would hide it.
  if (!isShown(step)) {
    const hiding = filtersHiding(step);
    for (const name of hiding) state[name] = "";
    if (hiding.length) announce(`Cleared the ${hiding.join(" and ")} filter, which hid this step.`);
    state.noise ||= step.noise;
    refilter();
  }
  const own = rolesOf(step).map((role) => role.card).filter((each) => state.listed.includes(each));
  state.card = card ?? (own.includes(state.card) || !own.length || openFix() ? state.card : own[0]);
  draw();
}

function refilter() {
  for (const name of Object.keys(FILTERS)) byId(name).value = state[name];
  for (const name of ["noise", "hide"]) byId(name).checked = state[name];
  for (const menu of [byId("object"), byId("writer")]) {
    menu.style.width = `${widthOf(menu.selectedOptions[0]?.text ?? "", 0.9 * rem()) + 3.2 * rem()}px`;
  }
  applyFilters();
  listCards();
  layOutTimeline();
}

function change(settings) {
  const hid = state.hide;
  Object.assign(state, settings);
  if (state.hide !== hid) state.revealed.clear();
  refilter();
  if (state.shown.length) goTo(state.shown[placeOf(state.step)] ?? state.shown.at(-1));
  else draw();
}

function draw() {
  const [place, total] = [placeOf(state.step), state.shown.length];
  byId("position").textContent = `Step ${total ? (place + 1).toLocaleString("en") : 0} of ${total.toLocaleString("en")}`;
  // A button that is truly disabled loses the focus.
  byId("previous").setAttribute("aria-disabled", place <= 0);
  byId("next").setAttribute("aria-disabled", place >= total - 1);
  byId("show-diff").setAttribute("aria-pressed", !state.raw);
  byId("show-raw").setAttribute("aria-pressed", state.raw);
  keepAddress();
  drawLanes();
  followStep();
  drawTimeline();
  if (total) {
    drawGraph();
    drawStep();
  } else drawNoStep();
  drawCards();
}

function resize() {
  layOutTimeline();
  draw();
  if (openFix()) showInList(openFix());
}

const move = (by) => goTo(state.shown[placeOf(state.step) + by]);

function moveCard(by) {
  const card = state.listed[state.card ? state.listed.indexOf(state.card) + by : 0];
  if (card) choose(card);
}

function play(on = player === null) {
  clearInterval(player);
  player = on ? setInterval(playOn, PLAY_MS) : null;
  byId("play").textContent = on ? "Pause" : "Play";
}

function playOn() {
  if (!dueQuestion()) move(1);
  const question = dueQuestion();
  if (question) {
    goTo(state.step, question);
    announce("Reveal the answer to play on.");
  }
  if (question || placeOf(state.step) >= state.shown.length - 1) play(false);
  amendAddress();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = theme === "dark" ? "Light" : "Dark";
  if (state.shown.length) drawTimeline();
}

/** A browser may refuse a page its storage. */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function switchTheme() {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  stored((storage) => storage.setItem(THEME, theme));
  setTheme(theme);
}

const KEYS = {
  ArrowLeft: () => move(-1),
  ArrowRight: () => move(1),
  ArrowUp: () => moveCard(-1),
  ArrowDown: () => moveCard(1),
  // What a presenter's remote sends.
  PageUp: () => move(-1),
  PageDown: () => move(1),
  Home: () => goTo(state.shown[0]),
  End: () => goTo(state.shown.at(-1)),
  Enter: () => state.card && reveal(state.card),
  "/": () => byId("search").focus(),
  h: () => change({ hide: !state.hide }),
  n: () => change({ noise: !state.noise }),
  p: () => play(),
  r: () => change({ raw: !state.raw }),
  t: switchTheme,
};

/** Whether the focused control has its own use for a key. */
function isTaken({ key, target }) {
  if (target.matches("input[type=search]")) return true;
  if (target.matches("select")) return !/^Arrow(Left|Right)$/.test(key);
  if (key !== "Enter") return target === byId("body") && /Up|Down/.test(key);
  const asking = state.card && !answered(state.card) && (pointed || target.matches("nav button, .open > button"));
  return !asking && target.matches("button, a, summary");
}

function onKey(event) {
  const { key, target } = event;
  if (key === "Tab") pointed = false;
  const taken = isTaken(event);
  if (key === "Escape" ? target.matches("select, input") : key === "Enter" && target === byId("search")) target.blur();
  const action = KEYS[key.length === 1 ? key.toLowerCase() : key];
  if (!action || taken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function onFilter({ target }) {
  const typingOn = target === byId("search") && state.search;
  change({ [target.id]: target.value });
  if (typingOn) amendAddress();
  if (pointed && target.matches("select")) target.blur();
}

function connectControls() {
  data.objects.forEach((name, value) => byId("object").append(html("option", { value }, name)));
  const names = new Set([...lanes.map((lane) => lane.name), ...writers.flatMap((writer) => writer.names).sort()]);
  for (const value of names) byId("writer").append(html("option", { value }, value));
  const on = (id, type, action) => byId(id).addEventListener(type, action);
  for (const name of Object.keys(FILTERS)) on(name, "input", onFilter);
  for (const name of ["noise", "hide"]) on(name, "change", ({ target }) => change({ [name]: target.checked }));
  on("previous", "click", () => move(-1));
  on("next", "click", () => move(1));
  on("play", "click", () => play());
  on("link", "click", copyLink);
  on("show-diff", "click", () => change({ raw: false }));
  on("show-raw", "click", () => change({ raw: true }));
  on("overview", "click", (event) => goTo(stepNearOverview(event)));
  on("track", "scroll", drawTimeline);
  byId("findings").addEventListener("toggle", ({ target }) => target.open && showInList(target), true);
  addEventListener("pointerdown", () => (pointed = true));
  addEventListener("keydown", onKey);
  addEventListener("hashchange", followAddress);
  addEventListener("resize", resize);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followTheme = () => setTheme(stored((storage) => storage.getItem(THEME)) ?? (prefersDark.matches ? "dark" : "light"));
prefersDark.addEventListener("change", followTheme);
followTheme();
byId("theme").addEventListener("click", switchTheme);
byId("covered").textContent = data.covered;
byId("limits").append(...data.limits.map((line) => html("li", {}, unbroken(line))));
if (steps.length) {
  connectControls();
  followAddress();
} else {
  applyFilters();
  listCards();
  byId("step").append(html("p", { class: "muted" }, "The evidence holds no version of any object here."));
}
