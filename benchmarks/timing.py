"""Times rivals side by side."""

import time


def seconds_per_call(*calls, rounds=15, batch_seconds=0.002):
    """The best time of each call. They take turns, so that a busy spell on the machine hits them all."""
    repeats = [max(1, int(batch_seconds / max(_timed(call, 1), 1e-7))) for call in calls]
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        best = [min(old, _timed(call, count)) for old, call, count in zip(best, calls, repeats, strict=True)]
    return best


def _timed(call, repeats):
    trips = range(repeats)
    start = time.perf_counter()
    for _ in trips:
        call()
    return (time.perf_counter() - start) / repeats
