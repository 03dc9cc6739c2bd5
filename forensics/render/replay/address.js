// The address bar always holds a link to what is shown, and Back goes to what was shown before.

const SWITCHES = { noise: data.noise, hide: data.quiz, raw: false };
let addressTimer = null;

function address() {
  const query = new URLSearchParams({ step: state.step.number });
  if (state.card) query.set("finding", state.card.index + 1);
  for (const name of filtersInUse()) query.set(name, state[name]);
  for (const [name, usual] of Object.entries(SWITCHES)) {
    if (state[name] !== usual) query.set(name, Number(state[name]));
  }
  return `#${query}`;
}

/** Browsers refuse to change the address as fast as a held key repeats. */
function keepAddress() {
  byId("link").href = address();
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => address() === location.hash || history.pushState(null, "", address()), 60);
}

/** For a change that is not worth a press of Back. */
const amendAddress = () => history.replaceState(null, "", address());

function followAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  for (const name of Object.keys(FILTERS)) state[name] = query.get(name) ?? "";
  for (const [name, usual] of Object.entries(SWITCHES)) {
    state[name] = query.has(name) ? query.get(name) === "1" : usual;
  }
  const linked = steps.find((step) => step.number === Number(query.get("step")));
  state.card = null;
  refilter();
  const card = state.listed.find(({ index }) => index + 1 === Number(query.get("finding")));
  const first = state.listed.find(({ verb, cites }) => cites.length && (verb || state.hide));
  if (!state.shown.length && filtersInUse().length) {
    state.step = linked ?? state.step;
    draw();
  } else if (linked) goTo(linked, card);
  else if (card ?? first) choose(card ?? first);
  else goTo(state.shown.find((step) => step.roles.length) ?? state.shown[0] ?? steps[0]);
  amendAddress();
}

async function copyLink(event) {
  event.preventDefault();
  try {
    await navigator.clipboard.writeText(byId("link").href);
    announce("Link copied.");
  } catch {
    announce("The browser refused to copy. The address bar has the link.");
  }
}
