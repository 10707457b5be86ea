"""Drives the pure rules with what a fabric might have said."""

from tests.turns.talk import Talk
from treadle_contracts.conversations import commands
from treadle_contracts.knowledge import Known, Recollection
from treadle_contracts.routing import RuleInForce
from treadle_turns.conversation.kind import CONVERSATION
from treadle_turns.conversation.knowledge.recording import as_event


def known(id, text=None, shelf="signals"):
    return Known(shelf=shelf, id=id, text=text or id, score=0.5)


class Advised(Talk):
    def ask(self, text="Go", *, known=(), actions=(), tools=(), delegate=False, **fields):
        rules = tuple(RuleInForce(id=f"rule_{number}", action=action) for number, action in enumerate(actions))
        recalled = Recollection(known=known, rules=rules, tools=tools)
        turn_id = f"turn_{self.thread.id[-4:]}{len(self.taken)}"
        event = as_event(recalled, self.state, self.config, turn_id=turn_id, delegate=delegate)
        self.command(commands.SendMessage(text=text, recalled=event, **fields))

    @property
    def opening(self):
        """The running turn's message, as the model reads it."""
        return self.state.history[self.state.turn.opening].text

    @property
    def shown(self):
        return [tool.name for tool in self.request.tools]

    def check_replay(self):
        """Each stored input is also decided again, as `treadle replay` does."""
        super().check_replay()
        folded = type(self.folded)(CONVERSATION.initial)
        for commit in self.commits:
            stored = CONVERSATION.commit_type.model_validate_json(commit.model_dump_json())
            folded, again = CONVERSATION.step(folded, CONVERSATION.as_decided(stored))
            assert again.events == stored.events
