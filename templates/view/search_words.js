// From a query to its words, by the rules of model/words.py and model/scripts.py.

const QUERY_WORD = /[vV]?[0-9]+(?:\.[0-9]+)+|[\p{L}\p{M}\p{N}]+(?:(?:\+\+|#)(?![\w#]))?/gu;
const QUERY_OPTION = /(?<![\w-])--?[A-Za-z][A-Za-z0-9-]*/g;
const QUERY_DOT_NAME = /(?<![\w.)\]])\.[A-Za-z]+/g;
const QUERY_JOINED_WORDS = /(?<![A-Za-z0-9])[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)+/g;
// The place where a new part of a camelCase word starts.
const CAMEL_HUMP = /(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/;
// Accents, vowel points, and the joiners that stand inside a word. The breve of й makes another letter, and stays.
const OPTIONAL_MARKS = /(?!(?<=[иИ])\u0306)(?=\p{M})[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f]|(?!\u200b)\p{Cf}/gu;
// Letters that the index holds in another form.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ħ: "h", ß: "ss", ς: "σ" };
// Scripts without spaces are matched by overlapping pieces of two or three characters.
const SYLLABIC_RUN = /(?:(?=[\p{L}\p{M}\p{N}])[\u3040-\ud7af\u{20000}-\u{3ffff}])+/gu;
const ALPHABETIC_RUN = /(?:(?=[\p{L}\p{M}\p{N}])[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff])+/gu;

function overlappingPieces(run, length) {
  const characters = [...run];
  const pieces = [characters.slice(0, length).join("")];
  for (let end = length + 1; end <= characters.length; end++) {
    pieces.push(characters.slice(end - length, end).join(""));
  }
  return ` ${pieces.join(" ")} `;
}

function spacedQuery(query) {
  return query
    .normalize("NFKD")
    .replace(OPTIONAL_MARKS, "")
    .normalize("NFC")
    .replace(SYLLABIC_RUN, (run) => overlappingPieces(run, 2))
    .replace(ALPHABETIC_RUN, (run) => overlappingPieces(run, 3));
}

function indexedSpelling(word) {
  const letters = [...word.toLowerCase()];
  return letters.map((letter) => PLAIN_LETTERS[letter] ?? letter).join("");
}

// The parts of a camelCase word, or a version's number without its v.
function partsOfWord(word) {
  if (/^v.*\./i.test(word)) return [word.slice(1)];
  if (/^[0-9]/.test(word)) return [];
  return word.split(CAMEL_HUMP);
}

// The words, and the other forms of identifiers: `parseHTTP` adds `parse` and `http`, and `max_size` adds `maxsize`.
function wordsOfQuery(query) {
  const text = spacedQuery(query);
  const words = text.match(QUERY_WORD) ?? [];
  const options = text.match(QUERY_OPTION) ?? [];
  const dotNames = text.match(QUERY_DOT_NAME) ?? [];
  const joined = (text.match(QUERY_JOINED_WORDS) ?? []).map((name) => name.replace(/[_-]/g, ""));
  const parts = words.flatMap(partsOfWord);
  return [...words, ...options, ...dotNames, ...joined, ...parts].map(indexedSpelling);
}

// The last word, unless a space or a sign after it shows that it is finished.
function wordBeingTyped(query) {
  const text = spacedQuery(query);
  const last = text.match(QUERY_WORD)?.at(-1);
  if (!last || !text.endsWith(last)) return null;
  return indexedSpelling(last);
}
