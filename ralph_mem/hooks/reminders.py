"""Asking the agent to record a lesson, at the two moments at which it has just learned one."""

import re

from ralph_mem.hooks.conversation import Conversation
from ralph_mem.model.settings import Settings

_MOST_REMINDERS = 3
_HOW = "Pipe the text to `ralph-mem add - --when 'tasks and symptoms'`"
FOR_CURE = f"That command passes after failing several times. If the cure will matter again, record it. {_HOW}.\n"
FOR_CORRECTION = (
    f"If this correction or rule will matter again, record it. {_HOW}, "
    "with --file, --before-command or --before-edit where they fit.\n"
)

# A person corrects in their first or last words. The middle of a long prompt is what they pasted.
_EDGE_CHARACTERS = 300
_CORRECTION = r"""(?imx)
    (?: ^ | [.!;,]\ ) \s*+ (?:(?:and|also|please|so|just),?\ ){0,2}+
    (?: remember \b (?! \ (?:when|how|what|where|why|me)\b | [^.\n]*\? )
      | (?:no|nope) [,.!:\ -]++
        (?: don't | do\ not | never | stop | not\ (?:like|that|there) | use | we\ | you\ | wrong )
      | wrong [,.!:]
      | stop\ (?:doing|using|editing|adding|changing|touching|committing|pushing)
      | we\ (?:never|don't|do\ not)\ (?:use|edit|run|commit|push|do\ that)
    )
  | \b (?: (?:that|this)(?:'s|\ is|\ was)\ (?:wrong|incorrect|not\ (?:right|how|what\ I))
      | I(?:'ve|\ have)?\ (?:already\ |just\ )?told\ you
      | you\ (?:should(?:n't|\ not|\ never)?\ have | (?:were|are)(?:n't|\ not)?\ supposed\ to | forgot | broke )
      | (?:never|don't|do\ not)\ (?:ever\ )?\w+\ [^.\n]{0,60}again
      | from\ now\ on | how\ many\ times\ (?:do|have|must)\ I
    ) \b
"""


def is_correction(prompt: str) -> bool:
    """Whether a prompt plainly corrects the agent, or tells it to remember something."""
    if len(prompt) > 2 * _EDGE_CHARACTERS:
        prompt = f"{prompt[:_EDGE_CHARACTERS]} {prompt[-_EDGE_CHARACTERS:]}"
    prompt = prompt.lower().replace("\u2019", "'")
    # Few prompts have any of these, and the expression takes longer to compile than the search takes.
    signs = ("remember", "no", "wrong", "stop", "never", "n't", "incorrect", "you", "many times")
    return any(sign in prompt for sign in signs) and re.search(_CORRECTION, prompt) is not None


def remind(conversation: Conversation, settings: Settings, reminder: str) -> str:
    """The reminder, unless they are turned off or the conversation has had enough of them."""
    count = conversation.count("reminders")
    if count >= _MOST_REMINDERS or not settings.is_on("ask_for_cures"):
        return ""
    conversation.set_count("reminders", to=count + 1)
    return reminder
