// Velocity, work sessions and settings.

const RECENT_STORIES = 5;
const times = (ratio) => `${ratio.toFixed(2)}×`;

// On a logarithmic axis, so that twice as fast and twice as slow look equally far from the estimate.
function velocityChart(width) {
  const [height, left, margin] = [300, 48, 20];
  const logs = data.velocities.map((story) => Math.log2(story.velocity));
  const low = Math.floor(logs.reduce((a, b) => Math.min(a, b), -0.5));
  const high = Math.ceil(logs.reduce((a, b) => Math.max(a, b), 0.5));
  const x = (n) => left + ((n + 0.5) / logs.length) * (width - left - margin);
  const y = (log) => margin + ((high - log) / (high - low)) * (height - 3 * margin);
  const grid = [];
  for (let log = low; log <= high; log += Math.ceil((high - low) / 10)) {
    grid.push(svg("line", { class: log ? "grid" : "par", x1: left, x2: width - margin, y1: y(log), y2: y(log) }));
    grid.push(svg("text", { class: "axis", x: left - 8, y: y(log) + 4, "text-anchor": "end" }, `${+(2 ** log).toPrecision(3)}×`));
  }
  const running = logs.map((_, n) => {
    const recent = logs.slice(Math.max(0, n - RECENT_STORIES + 1), n + 1).sort((a, b) => a - b);
    return `${x(n)},${y((recent[(recent.length - 1) >> 1] + recent[recent.length >> 1]) / 2)}`;
  });
  // A finger cannot hover, and misses a dot, so the whole chart picks the story that is nearest.
  function pickStory(event) {
    const n = Math.floor(((event.offsetX - left) / (width - left - margin)) * logs.length);
    const picked = Math.max(0, Math.min(logs.length - 1, n));
    stories.forEach((story, each) => story.classList.toggle("picked", each === picked));
    const { id, size, velocity } = data.velocities[picked];
    find("story").textContent = `${labelOf(byId.get(id), 80)} (${size}): ${times(velocity)}`;
  }
  const stories = logs.map((log, n) => svg("circle", { class: "story", cx: x(n), cy: y(log), r: 5 }));
  const dates = [[0, left, "start"], [-1, width - margin, "end"]].map(([n, at, anchor]) =>
    svg("text", { class: "axis", x: at, y: height - 14, "text-anchor": anchor }, byId.get(data.velocities.at(n).id).created),
  );
  const attributes = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The velocity of each story, oldest first" };
  return svg("svg", { ...attributes, pointerdown: pickStory, pointermove: pickStory }, grid, svg("polyline", { class: "trend", points: running.join(" ") }), stories, dates);
}

function showVelocity() {
  const page = find("velocity");
  const caption = `Estimated over actual time, so above 1× is faster. The line is the median of the last ${RECENT_STORIES} stories.`;
  const width = page.clientWidth - (narrowScreen.matches ? 30 : 42);
  drawIfChanged(page, [data.profiles, data.velocities, width], () => [
    data.velocities.length > 0 &&
      html("div", { class: "card" }, [
        html("h2", {}, "Velocity by story"),
        html("div", { class: "muted" }, caption),
        velocityChart(width),
        html("output", { id: "story" }, "Point at a story, or tap it, for its name."),
      ]),
    html("div", { class: "card" }, html("h2", {}, "By size"), table(Object.keys(data.profiles[0]), data.profiles.map(Object.values))),
  ]);
}

function sessionCard(session, patterns) {
  const items = patterns.map(([id]) => html("li", { class: "led" }, "→", reference(id, openMemory, labelOf(byId.get(id), 130))));
  const outcomes = [session.details?.outcomes ?? []].flat();
  return html("div", { class: "card" }, [
    html("h2", {}, session.content),
    html("div", { class: "muted" }, [session.id, session.created, session.subtype].filter(Boolean).join(" · ")),
    html("div", {}, outcomes.join(", ")),
    items.length > 0 && [html("h3", {}, "Patterns learned"), html("ul", { class: "plain" }, items)],
  ]);
}

const listSessions = () => data.memories.filter((memory) => memory.memory_type === "session");

function showSessions() {
  const learnedIn = Map.groupBy(data.learned, ([, session]) => session);
  const cards = () => listSessions().map((session) => sessionCard(session, learnedIn.get(session.id) ?? []));
  drawIfChanged(find("sessions"), [listSessions(), data.learned.map(([id]) => byId.get(id))], cards);
}

function settingRow({ key, value, scope, meaning, command }) {
  let control = html("code", {}, command);
  if (isLive && key === "auto_context") {
    const isOn = value === "true";
    control = button(isOn ? "Switch off" : "Switch on", () => act(key, { value: !isOn }), { "data-key": key });
  }
  return [html("div", {}, html("code", {}, key), html("div", { class: "muted" }, meaning)), value || "–", scope ?? "default", control];
}

function showSettings() {
  const headings = ["Setting", "Value", "Set by", "To change it"];
  drawIfChanged(find("settings"), data.settings, () => html("div", { class: "card" }, table(headings, data.settings.map(settingRow))));
}
