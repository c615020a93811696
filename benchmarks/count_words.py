"""Writes ralph_mem/recall/common_stems.txt: how rare each common stem is, for the floor on evidence.

It counts the definitions and example sentences of WordNet 3.0, whose data.* files are in the folder that it is given
(Debian's wordnet-base puts them in /usr/share/wordnet). A dictionary knows little of how people talk to a coding agent,
so the two lists below are laid over the counts.
"""

import argparse
import math
import re
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

from ralph_mem.text.words import STOP_WORDS, plain_words, stem

TARGET = Path(__file__).parent.parent / "ralph_mem/recall/common_stems.txt"
CREDIT = """\
Written by benchmarks/count_words.py. Each line is a rarity and stems that have it. Any other stem is rare.
Counted from the glosses of WordNet 3.0, Copyright 2006 by Princeton University. All rights reserved.
Used under the WordNet licence, https://wordnet.princeton.edu/license-and-commercial-use
"""

# In occurrences per million words: a stem at or below the first is rare, and the rarity falls to 0 at the second.
RARE_AT = 20
COMMON_AT = 2500
LEAST_COUNTED = 0.15

# These steer a conversation, and say nothing of its subject.
SMALL_TALK = """
    yes yeah yep yup nope ok okay alright sure fine please thanks thank thx cheers sorry oops hmm huh oh ah wow hi hello
    hey bye lgtm great nice cool perfect awesome excellent good better best ahead proceed continue carry anyway actually
    really maybe perhaps probably basically honestly still already now today yesterday tomorrow morning later soon
    let lets want wanted wish like prefer think thought guess suppose know mean meant say said tell told ask asked
    explain understand seem sound agree thing stuff something anything everything nothing someone anyone bit lot much
    way instead else rather quite pretty don doesn didn isn aren wasn weren won wouldn couldn shouldn haven hasn cannot
    gracias por favor vale bueno danke bitte gut weiter merci oui obrigado sim grazie
    спасибо пожалуйста давай хорошо отлично продолжай дальше 好的 谢谢 继续 可以 はい
"""
# Nearly any task or program has these. The last lines are the function words of other languages.
EVERYDAY = """
    add fix make run write read update change create remove delete edit check try retry use get got set put keep show
    look see find go going went need help work working done finish start stop wait undo redo revert open close move
    new old next last first second previous current right wrong up down out off over back
    code file folder line function method class test error bug issue problem task step plan summary option feature
    app project repo commit push pull pr diff review fail failed failure pass src
    el la los las del que para con una uno es en se lo como pero le les des du et est pas pour dans une sur avec ce
    der die das und ist nicht mit ein eine den dem zu von auf ich wir wie nao uma em um il di che non per
"""
EVERYDAY_RARITY = 0.3


def counted_rarities(folder):
    words = []
    for path in sorted(folder.glob("data.*")):
        for line in path.read_text(encoding="utf-8").splitlines():
            _, _, gloss = line.partition("|")
            words += re.findall(r"\b[a-z]{2,}\b", gloss.lower())
    rarities = {}
    for each, count in Counter(map(stem, words)).items():
        per_million = count / len(words) * 1e6
        rarity = math.log(COMMON_AT / per_million) / math.log(COMMON_AT / RARE_AT)
        rarities[each] = max(LEAST_COUNTED, round(rarity * 20) / 20)
    return rarities


def listing(rarities):
    by_rarity = defaultdict(list)
    for each, rarity in sorted(rarities.items()):
        if rarity < 1 and each not in STOP_WORDS:
            by_rarity[rarity].append(each)
    lines = []
    for rarity, stems in sorted(by_rarity.items()):
        lines += (f"{rarity:.2f} {line}" for line in textwrap.wrap(" ".join(stems), 115))
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path)
    rarities = counted_rarities(parser.parse_args().wordnet)
    for each in map(stem, plain_words(EVERYDAY)):
        rarities[each] = min(EVERYDAY_RARITY, rarities.get(each, 1))
    rarities |= dict.fromkeys(map(stem, plain_words(SMALL_TALK)), 0)
    TARGET.write_text(CREDIT + "\n" + listing(rarities), encoding="utf-8")


if __name__ == "__main__":
    main()
