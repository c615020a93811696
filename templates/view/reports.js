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
  if (!data.profiles.length) return page.append(emptyCard("No calibrations yet", "ralph-mem signal emit-calibration S1 -s M -a 45 -e 60"));
  const rows = data.profiles.map(({ size, stories, median, spread, trend, median_minutes: minutes }) => [
    size,
    stories,
    median ? times(median) : "–",
    spread ? spread.map(times).join(" to ") : "–",
    trend ? `${trend < 1 ? "" : "+"}${Math.round(100 * (trend - 1))}%` : "–",
    minutes ? `${Math.round(minutes)} min` : "–",
  ]);
  const caption = `Estimated over actual time, so above 1× is faster. The line is the median of the last ${RECENT_STORIES} stories.`;
  build(page, {}, [
    data.velocities.length > 0 &&
      html("div", { class: "card" }, html("h2", {}, "Velocity by story"), html("div", { class: "muted" }, caption), velocityChart(page.clientWidth - 42)),
    html("div", { class: "card" }, html("h2", {}, "By size"), table(["Size", "Stories", "Median", "Middle half", "Trend", "Median time"], rows)),
  ]);
}

function startSessions() {
  const learned = new Map();
  for (const [pattern, session] of data.learned) learned.set(session, [...(learned.get(session) ?? []), pattern]);
  const cards = data.memories.filter((memory) => memory.memory_type === "session").map((session) => {
    const patterns = (learned.get(session.id) ?? []).map((id) => html("li", { class: "led" }, "→", reference(id, openMemory)));
    return html("div", { class: "card" }, [
      html("h2", {}, session.content),
      html("div", { class: "muted" }, [session.created, session.subtype].filter(Boolean).join(" · ")),
      html("div", {}, [session.details?.outcomes ?? []].flat().join(", ")),
      patterns.length > 0 && [html("h3", {}, "Patterns learned"), html("ul", { class: "plain" }, patterns)],
    ]);
  });
  build(find("sessions"), {}, cards.length ? cards : [emptyCard("No work sessions yet", 'ralph-mem signal emit-session "S1 Login"')]);
}

function startSettings() {
  const rows = data.settings.map(({ key, value, scope, meaning, command }) => [
    html("div", {}, html("code", {}, key), html("div", { class: "muted" }, meaning)),
    value || "–",
    scope ?? "default",
    html("code", {}, command),
  ]);
  find("settings").append(html("div", { class: "card" }, table(["Setting", "Value", "Set by", "To change it"], rows)));
}
