"""How much evidence a memory needs before an agent is given it. docs/ranking.md has the figures behind these."""


class Floor:
    def __init__(self, evidence: float, share_of_best: float, most: int | None = None) -> None:
        self.evidence = evidence
        #: A memory with less than this share of the best one's evidence is filler.
        self.share_of_best = share_of_best
        #: The most memories to give; None for as many as fit.
        self.most = most

    def needed(self, best_evidence: float) -> float:
        return max(self.evidence, self.share_of_best * best_evidence)


#: For `prime`, which an agent calls on purpose.
TASK = Floor(0.6, share_of_best=0.3)
#: For a prompt, when nobody asked for memories.
PROMPT = Floor(0.65, share_of_best=0.7, most=3)
#: For a failed command. Its output is full of rare words, and some memory has a few of them by chance.
FAILURE = Floor(1.25, share_of_best=0.7, most=2)

#: The evidence for citing a file, and for citing a folder that it is in. A folder further up counts a little less.
CITES_FILE = 1.5
CITES_FOLDER = 0.8
#: For a file that is read or edited. Any citation will do.
FILE = Floor(0.0, share_of_best=0.0)
MOST_BY_FILE = 5
MOST_BY_FOLDER = 3
