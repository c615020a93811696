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
  const stories = data.velocities.map(({ id, size, velocity }, n) =>
    svg("circle", { class: "story", cx: x(n), cy: y(logs[n]), r: 5 }, svg("title", {}, `${byId.get(id).content} (${size}): ${times(velocity)}`)),
  );
  const dates = [[0, left, "start"], [-1, width - margin, "end"]].map(([n, at, anchor]) =>
    svg("text", { class: "axis", x: at, y: height - 14, "text-anchor": anchor }, byId.get(data.velocities.at(n).id).created),
  );
  const attributes = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The velocity of each story, oldest first" };
  return svg("svg", attributes, grid, svg("polyline", { class: "trend", points: running.join(" ") }), stories, dates);
}

function startVelocity() {
  const page = find("velocity");
  if (!data.profiles.length) {
    page.append(absenceCard("calibrations", "ralph-mem signal emit-calibration S1 -s M -a 45 -e 60"));
    return;
  }
  const headings = Object.keys(data.profiles[0].shown);
  const rows = data.profiles.map((profile) => Object.values(profile.shown));
  const caption = `Estimated over actual time, so above 1× is faster. The line is the median of the last ${RECENT_STORIES} stories.`;
  build(page, {}, [
    data.velocities.length > 0 &&
      html("div", { class: "card" }, html("h2", {}, "Velocity by story"), html("div", { class: "muted" }, caption), velocityChart(page.clientWidth - 42)),
    html("div", { class: "card" }, html("h2", {}, "By size"), table(headings, rows)),
  ]);
}

// A copy of one scope cannot tell whether the other scopes have any.
function absenceCard(things, commandToAdd) {
  if (data.scope) return emptyCard(`This copy leaves out ${things} of other scopes. For all of them, run:`, "ralph-mem view");
  return emptyCard(`No ${things} yet`, commandToAdd);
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

function startSessions() {
  const page = find("sessions");
  const sessions = data.memories.filter((memory) => memory.memory_type === "session");
  if (!sessions.length) {
    page.append(absenceCard("work sessions", 'ralph-mem signal emit-session "S1 Login"'));
    return;
  }
  const learnedIn = Map.groupBy(data.learned, ([, session]) => session);
  for (const session of sessions) page.append(sessionCard(session, learnedIn.get(session.id) ?? []));
}

function startSettings() {
  const rows = data.settings.map(({ key, value, scope, meaning, command }) => [
    html("div", {}, html("code", {}, key), html("div", { class: "muted" }, meaning)),
    value || "–",
    scope ?? "default",
    html("code", {}, command),
  ]);
  if (!rows.length) {
    find("settings").append(emptyCard("This copy leaves out the settings. For those in force, run:", "ralph-mem config list"));
    return;
  }
  find("settings").append(html("div", { class: "card" }, table(["Setting", "Value", "Set by", "To change it"], rows)));
}
