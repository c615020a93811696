// The one shell command that carries out the reader's marks.

// For a POSIX shell. Within single quotes, only a single quote is special.
function shellQuoted(word) {
  if (/^[\w.:/-]+$/.test(word)) return word;
  return `'${word.replaceAll("'", "'\\''")}'`;
}

// The "--" keeps an id that starts with a dash from being read as an option.
function commandLine(start, operands) {
  return ["ralph-mem", start, "--", ...operands.map(shellQuoted)].join(" ");
}

// `marked` is a list of {memory, mark}. Removal comes last, so that `restore --last` undoes it.
function commandFor(marked) {
  const lines = [];
  function idsOf(wanted, isLost) {
    const chosen = marked.filter(({ memory, mark }) => mark === wanted && Boolean(memory.lost) === isLost);
    return chosen.map(({ memory }) => memory.id);
  }
  function addLine(start, ids) {
    if (ids.length) lines.push(commandLine(start, ids));
  }
  addLine("restore --lost", idsOf("keep", true));
  addLine("delete --lost", idsOf("remove", true));
  addLine("verify", idsOf("verify", false));
  for (const id of idsOf("keep", false)) lines.push(commandLine("vote --from review", [id, "up"]));
  addLine("delete", idsOf("remove", false));
  return lines.join(" &&\n");
}
