"""The random choices behind a program. They are recorded, so that a failure can be shrunk by editing them."""

import random
from contextlib import contextmanager


class Choices:
    """Draws from a seed, or replays a tape. Choice 0 is always the simplest, and is what a spent tape gives."""

    def __init__(self, seed=None, tape=()):
        self._random = None if seed is None else random.Random(seed)
        self._replayed = iter(tape)
        self.tape = []
        self.spans = []

    def weighted(self, options):
        """One key of a dict whose values are weights."""
        if self._random:
            (index,) = self._random.choices(range(len(options)), options.values())
        else:
            index = next(self._replayed, 0) % len(options)
        self.tape.append(index)
        return list(options)[index]

    def pick(self, *options):
        return options[self.weighted(dict.fromkeys(range(len(options)), 1))]

    def chance(self, probability):
        return self.weighted({False: 1 - probability, True: probability})

    @contextmanager
    def span(self):
        """Marks the choices behind one piece of the program."""
        start = len(self.tape)
        yield
        self.spans.append((start, len(self.tape)))


def shrink(choices, replay):
    """`replay(tape)` gives the `Choices` that it made if its program still fails, and else None."""
    tried = set()
    while True:
        for tape in _simpler_tapes(choices):
            if tuple(tape) not in tried:
                tried.add(tuple(tape))
                found = replay(tape)
                if found and (len(found.tape), found.tape) < (len(choices.tape), choices.tape):
                    choices = found
                    break
        else:
            return choices


def _simpler_tapes(choices):
    tape = choices.tape
    spans = sorted(choices.spans, key=lambda span: span[0] - span[1])
    for start, end in spans:
        yield tape[:start] + tape[end:]
        inner = [(first, last) for first, last in spans if start < first and last <= end]
        for first, last in inner[:3]:
            yield tape[:start] + tape[first:last] + tape[end:]
    for index, choice in enumerate(tape):
        if choice:
            yield [*tape[:index], 0, *tape[index + 1 :]]
