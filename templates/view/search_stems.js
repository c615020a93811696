// From words to the stems of the index. The page has no stemmer, only the stem of each word that a memory has.

const ENGLISH_ENDING =
  /^(?:e|(?:at|iz|is)?(?:e|ed|ing|er|or|ion)|ation|al|ment|ness|ful|ly|ally|able|ible|ive|ity|ance|ence|ent|ous)?(?:e?s)?$/;
const LONGEST_FOREIGN_ENDING = 3;
const SHORTEST_STEM = 3;
const LONGEST_ENDING = 8;

function knownStem(word) {
  if (Object.hasOwn(data.search.stems, word)) return data.search.stems[word];
  if (Object.hasOwn(data.search.postings, word)) return word;
  return null;
}

function isWordEnding(ending) {
  if (/^\p{ASCII}*$/u.test(ending)) return ENGLISH_ENDING.test(ending);
  return ending.length <= LONGEST_FOREIGN_ENDING;
}

// How English may spell what is left without an ending: "clos" as "close", "runn" as "run", and "retry" as "retri".
function spellingsOfBase(base, ending) {
  const spellings = [base, base.replace(/y$/, "i")];
  if (!ending) return spellings;
  const undoubled = base.replace(/(.)\1$/, "$1");
  return [...spellings, `${base}e`, undoubled];
}

// A word that no memory has may be another form of one that some memory has: "caching" of "cached".
function stemOfWord(word) {
  const shortest = Math.max(Math.min(word.length, SHORTEST_STEM), word.length - LONGEST_ENDING);
  for (let length = word.length; length >= shortest; length--) {
    const ending = word.slice(length);
    if (!isWordEnding(ending)) continue;
    const stem = spellingsOfBase(word.slice(0, length), ending).map(knownStem).find(Boolean);
    if (stem) return stem;
  }
  return word;
}

let indexedWords = null;

// The stems of all the words that start with `prefix`.
function stemsOfCompletions(prefix) {
  indexedWords ??= [...Object.keys(data.search.postings), ...Object.keys(data.search.stems)];
  const completions = indexedWords.filter((word) => word.startsWith(prefix));
  return [...new Set(completions.map(knownStem))];
}
