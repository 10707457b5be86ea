import pytest

from treadle.terminal.screen import Screen, inert
from treadle.terminal.transcript import Transcript
from treadle_contracts.frames import Frame

RETRIED = [
    ("text_delta", "replace", "A wrong"),
    ("text_delta", "replace", "The "),
    ("text_delta", "append", "right"),
    ("text_complete", "replace", "The right answer."),
]


@pytest.mark.parametrize(("live", "expected"), [(True, "A wrongThe right answer.\n"), (False, "The right answer.\n")])
def test_a_retried_reply_is_disowned_on_a_terminal_and_never_reaches_a_pipe(capsys, live, expected):
    transcript = Transcript(Screen(), Screen(stderr=True), live=live)
    for frame_type, verb, text in RETRIED:
        transcript.show(Frame(type=frame_type, verb=verb, channel="chat", display_id="reply", data={"text": text}))
    out, err = capsys.readouterr()
    assert out == expected
    assert ("cut off" in err) == live


def test_control_characters_are_shown_and_other_text_is_untouched():
    assert inert("a\x1b[2J\rb\u202e") == r"a\x1b[2J\rb\u202e"
    assert inert("naïve\t日本語 🐧\r\n") == "naïve\t日本語 🐧\n"
