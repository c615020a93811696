// The memories that match a query, in the order of `ralph-mem search`.

// Length, age, votes and doubts reorder this many of the best matches, as in recall/search.py.
const REORDERED_MATCHES = 25;
const SEARCH_WARM_UP_DELAY_MS = 100;

const isCurrentMatch = (memory) => !memory.superseded_by?.length;

// Stop words count only where there is nothing else.
function tellingWords(query) {
  const words = wordsOfQuery(query);
  const telling = words.filter((word) => !data.search.stop_words.includes(word));
  if (telling.length) return telling;
  return words;
}

function termsOfWords(words) {
  const stems = new Set(words.map(stemOfWord));
  return [...stems].map((stem) => [stem]);
}

function matchesOfTerms(terms) {
  const scores = scoresOfMemories(terms);
  const matches = [];
  data.memories.forEach((memory, position) => {
    const score = scores[position];
    if (score > 0) matches.push({ memory, score, weighed: score * data.search.factors[position] });
  });
  matches.sort((a, b) => b.score - a.score);
  const current = matches.filter((match) => isCurrentMatch(match.memory));
  const weakestReordered = current[REORDERED_MATCHES - 1]?.score ?? 0;
  const isAmongBest = (match) => Number(match.score >= weakestReordered);
  matches.sort((a, b) => isAmongBest(b) - isAmongBest(a) || b.weighed - a.weighed);
  return matches.map((match) => match.memory);
}

// The word being typed also matches as a prefix. If it is a whole word already, those matches come below its own.
function matchesByWords(query) {
  const words = tellingWords(query);
  const typed = wordBeingTyped(query);
  if (!words.includes(typed)) return matchesOfTerms(termsOfWords(words));
  const completions = stemsOfCompletions(typed);
  const isWholeWord = knownStem(stemOfWord(typed)) !== null;
  if (isWholeWord) return [...matchesOfTerms(termsOfWords(words)), ...matchesOfTerms([completions])];
  const finished = words.filter((word) => word !== typed);
  return matchesOfTerms([...termsOfWords(finished), completions]);
}

function matchesById(text) {
  const suffix = `-${text}`;
  return data.memories.filter((memory) => `-${memory.id}`.toLowerCase().endsWith(suffix));
}

function matchesInsideWords(text) {
  const hasText = (field) => field?.toLowerCase().includes(text);
  return data.memories.filter((memory) => [memory.content, memory.title, memory.id, ...memory.tags].some(hasText));
}

function allMatches(query) {
  const text = query.trim().toLowerCase();
  if (!text) return data.memories;
  const matches = matchesByWords(query);
  if (matches.length) return matches;
  return matchesInsideWords(text);
}

// The best first: a memory that the query names by its id or the id's end, then current ones, then superseded ones.
function rankedMatches(query) {
  const named = matchesById(query.trim().toLowerCase());
  const matches = allMatches(query);
  const superseded = matches.filter((memory) => !isCurrentMatch(memory));
  return [...new Set([...named, ...matches.filter(isCurrentMatch), ...superseded])];
}

// The first search lists the index's words and compiles the code. Done ahead, that does not slow the first key.
setTimeout(() => rankedMatches("c"), SEARCH_WARM_UP_DELAY_MS);
