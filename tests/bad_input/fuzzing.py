"""Seeded damage. `FUZZ_SCALE=50 pytest tests/bad_input/test_fuzz.py` tries fifty times as much."""

import copy
import os
import random
import re
import traceback

from sliceconv import SliceconvError

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))

_WORDS = ["", "0", "1", "-1", "2", "7", "-5", "64", str(2**31), str(2**63), "9" * 5000, "1e9", "nan", "0.5", "?", "..."]
_WORDS += [
    "1..2",
    "2..1",
    "None",
    "true",
    "é",
    "²",
    "٣",
    "\0",
    "\n",
    "[]",
    "{}",
    "1,2",
    ",",
    ":",
    "[" * 2000,
    "-" * 5000,
]
_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    65,
    2**70,
    0.5,
    float("nan"),
    "",
    "x",
    "1..",
    [],
    {},
    [[]],
    [None],
    [1, 2, 3],
    {"a": 1},
]


def in_bytes(data, chance):
    at, span = chance.randrange(len(data) + 1), chance.choice((1, 1, 1, 2, 8, 60))
    patches = [chance.randbytes(span), bytes(span), b"\xff" * span, b"", data[at : at + span] * 2]
    patches += [bytes((byte + chance.choice((-1, 1))) % 256 for byte in data[at : at + span])] * 3
    return data[:at] if chance.random() < 0.05 else data[:at] + chance.choice(patches) + data[at + span :]


def in_text(text, chance):
    """Swap a word or a value, or drop or repeat a line: most results still parse, and so get further."""
    if "\n" in text and chance.random() < 0.25:
        lines = text.split("\n")
        at = chance.randrange(len(lines))
        return "\n".join(lines[:at] + chance.choice(([], [lines[at]] * 2)) + lines[at + 1 :])
    pattern = chance.choice((r"-?\d+", r'(?<==")[^"]*|(?<=: ")[^"]*', r"\w+", r"\W"))
    if not (found := list(re.finditer(pattern, text))):
        return text + chance.choice(_WORDS)
    place = chance.choice(found)
    return text[: place.start()] + chance.choice((chance.choice(_WORDS), chance.choice(found)[0])) + text[place.end() :]


def in_json(data, chance):
    data = copy.deepcopy(data)
    places, pending = [], [data]
    for holder in pending:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            pending += [holder[key]] * isinstance(holder[key], dict | list)
    if places:
        holder, key = chance.choice(places)
        if chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(chance.choice(_VALUES))
    return data


def fuzz(read, samples, damage, rounds):
    """`read` may accept a damaged sample or refuse it, and nothing else. Returns how many it refused."""
    faults, refused = {}, 0
    for sample in samples:
        read(sample)
    for seed in range(rounds * SCALE):
        chance = random.Random(seed)
        sample = chance.choice(samples)
        for _ in range(chance.choice((1, 1, 2, 3))):
            sample = damage(sample, chance)
        try:
            read(sample)
        except SliceconvError:
            refused += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = next((frame for frame in reversed(frames) if "/sliceconv/" in frame.filename), frames[-1])
            faults.setdefault(f"{last.filename}:{last.lineno}", f"seed {seed}: {error!r:.200}")
    assert not faults, "\n".join(f"{place} {fault}" for place, fault in faults.items())
    return refused
