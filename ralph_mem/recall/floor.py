"""Which matches are good enough to give to an agent."""

from ralph_mem.model.similarity import shared_terms
from ralph_mem.model.words import query_terms
from ralph_mem.recall.ranking import is_run_log
from ralph_mem.recall.request import Request, Scored

# A match weaker than this share of the best one is filler. The log of a run must do better.
_RELATED = 0.2
_RELATED_LOG = 0.5
_TERMS_FOR_A_LOG = 3
_LOG_WEIGHT = 0.8
# Some memory shares one word with nearly any long prompt, so past this many words it takes two.
_SHORT_PROMPT = 4


def for_task(request: Request, scored: Scored) -> Scored:
    terms = query_terms(request.text)
    # The best match always has its share, and logs are long enough to have a word of any task.
    needed_by_log = min(_TERMS_FOR_A_LOG, len(terms) // 2 + 1)
    kept = []
    for score, memory in scored:
        if not is_run_log(memory):
            if score >= _RELATED:
                kept.append((score, memory))
        elif score >= _RELATED_LOG and (request.files or shared_terms(terms, memory) >= needed_by_log):
            kept.append((score * _LOG_WEIGHT, memory))
    return kept


def for_prompt(request: Request, scored: Scored) -> Scored:
    terms = query_terms(request.text, or_stop_words=False)
    if not terms:
        return []
    kept = for_task(request, scored)
    if len(terms) <= _SHORT_PROMPT:
        return kept
    return [(score, memory) for score, memory in kept if shared_terms(terms, memory) > 1]
