// How well each memory matches: BM25 as SQLite has it, and as index/scoring.py sums it.

const BM25_SATURATION = 1.2;
const BM25_LENGTH_WEIGHT = 0.75;
const BM25_LEAST_RARITY = 1e-6;

function postingsOf(stem) {
  if (!Object.hasOwn(data.search.postings, stem)) return [];
  return data.search.postings[stem].split(" ");
}

function rarityOf(rowsWithStem) {
  const rowsWithout = data.search.row_count - rowsWithStem;
  return Math.max(BM25_LEAST_RARITY, Math.log((rowsWithout + 0.5) / (rowsWithStem + 0.5)));
}

function saturatedFrequency(frequency, row) {
  const relativeLength = data.search.row_lengths[row] / data.search.mean_row_length;
  const lengthPenalty = 1 - BM25_LENGTH_WEIGHT + BM25_LENGTH_WEIGHT * relativeLength;
  return (frequency * (BM25_SATURATION + 1)) / (frequency + BM25_SATURATION * lengthPenalty);
}

// A term is a list of stems that count as one word. This maps each row that has any of them to how often it does.
function frequenciesOfTerm(stems) {
  const frequencies = new Map();
  for (const stem of stems) {
    for (const posting of postingsOf(stem)) {
      const [number, frequency = 1] = posting.split(":");
      const row = Number(number);
      frequencies.set(row, (frequencies.get(row) ?? 0) + Number(frequency));
    }
  }
  return frequencies;
}

// For each memory in the page's order, the score of its best row, or 0. Having more of the terms counts up to twice.
function scoresOfMemories(terms) {
  const rowMemories = data.search.row_memories;
  const sums = new Float64Array(rowMemories.length);
  const termCounts = new Uint32Array(rowMemories.length);
  for (const term of terms) {
    const frequencies = frequenciesOfTerm(term);
    const rarity = rarityOf(frequencies.size);
    for (const [row, frequency] of frequencies) {
      sums[row] += rarity * saturatedFrequency(frequency, row);
      termCounts[row] += 1;
    }
  }
  const scores = new Float64Array(data.memories.length);
  rowMemories.forEach((position, row) => {
    scores[position] = Math.max(scores[position], sums[row] * (terms.length + termCounts[row]));
  });
  return scores;
}
