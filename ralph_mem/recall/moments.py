"""The moments at which a hook may speak, in terms that no agent owns."""

from collections.abc import Sequence


class Moment:
    def __init__(self, agent: str, conversation: str) -> None:
        self.agent = agent
        #: Empty if the agent names none. A subagent's is not its parent's.
        self.conversation = conversation


class Start(Moment):
    """A conversation begins, or goes on after something that took a part of its context."""

    def __init__(self, agent: str, conversation: str, *, keeps_all: bool, is_heard: bool = True) -> None:
        super().__init__(agent, conversation)
        self.keeps_all = keeps_all
        #: Otherwise the opening has to wait for a prompt.
        self.is_heard = is_heard


class SubagentStart(Moment):
    pass


class Prompt(Moment):
    def __init__(self, agent: str, conversation: str, text: str, *, may_open: bool = False) -> None:
        super().__init__(agent, conversation)
        self.text = text
        #: The opening comes with it, if the conversation does not have that.
        self.may_open = may_open


class ToolUse(Moment):
    """Files are read or edited, or a command has run."""

    def __init__(
        self,
        agent: str,
        conversation: str,
        *,
        paths: Sequence[str] = (),
        command: str = "",
        job: str = "",
        failure: str | None = None,
    ) -> None:
        super().__init__(agent, conversation)
        #: From the project's root.
        self.paths = paths
        self.command = command
        #: What stays the same when the command is tried again with other options. Empty if failing is no trouble.
        self.job = job
        #: The command's output, if it failed.
        self.failure = failure
        #: Set by `glance`: the job has now passed, after failing again and again with no memory to help.
        self.is_unaided_cure = False
        #: Set by `glance`: stands for the candidates that it saw. Once they give nothing, they need no second look.
        self.candidates = ""
