"""How frames, events and replays look in a terminal."""
