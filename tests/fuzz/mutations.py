"""Random damage to text, bytes and JSON. Most of it keeps the syntax, to get past a parser."""

import copy
import re
from pathlib import Path

SEEDS = Path(__file__).with_name("seeds")
NUMBERS = [
    *("0", "1", "2", "3", "4", "7", "8", "-1", "17", "32", "255", "256", "65536", "2147483647"),
    *("2147483648", "4294967295", "-2147483648", "18446744073709551616", "9" * 400, "9" * 5000),
    *("0.0", "0.5", "-0.0", "1e-45", "1e38", "1e39", "1e308", "1e999", "0x7FFFFFFF", "nan", "inf"),
]
ODD_TEXT = [*"\0\t\r\n\f\\\"'#/,;:.<>()[]{}-\u00e9\u00b2\u0663\u2028\ufeff\U0001f600", "/*", "*/"]
ODD_JSON = [
    *(None, True, 0, 1, 2, 3, -1, 0.5, 255, 5121, 5126, 1 << 24, 2**31, 2**64, 10**400),
    *(1e-320, 1e-30, 1e30, 1e308, float("nan"), float("inf"), "", "x", "\ud800", "MAT4", "data:"),
    *([], [0], [0, 0], [0, 0, 0], [0, 0, 0, 0], [1e308] * 3, [1e30] * 16, [[0]], [None], {}),
]
TOKEN = re.compile(
    r"(?P<word>[^\W\d]\w*)|(?P<number>\d[\w.]*)|(?P<operator>[-+*/%&|^<>=!~]+)|(?P<other>\s+|.)",
    re.DOTALL,
)
GROUP = re.compile(r"[\w.]{0,99}+(\((?:[^()]|\([^()]*\))*\)|\[[^][]*\]|\{[^{}]*\})")


def seed(name):
    return (SEEDS / name).read_text("utf-8")


def times(random):
    return range(random.choice([1, 1, 1, 2, 2, 3, 6]))


def mutate_text(random, text, words=()):
    """`words` may take the place of the text's own."""
    for _ in times(random):
        if len(text) > 100_000:  # repeats of repeats would keep only the fuzzer busy
            break
        tokens = [*TOKEN.finditer(text)] or [TOKEN.match(" ")]
        solid = [token for token in tokens if token.lastgroup != "other"] or tokens
        place, groups = random.choice(solid), [*GROUP.finditer(text)] or tokens
        match random.choice(["swap"] * 8 + ["group"] * 3 + ["line", "odd", "repeat", "nest"]):
            case "swap":
                alike = [token[0] for token in solid if token.lastgroup == place.lastgroup]
                others = {"word": words, "number": NUMBERS}.get(place.lastgroup) or alike
                new = random.choice(random.choice([alike, others]))
            case "group":
                place, new = random.choice(groups), random.choice(groups + solid)[0]
            case "line":
                lines = [*re.finditer(r".*\n?", text)]
                place = random.choice(lines)
                new = random.choice(["", place[0] + random.choice(lines)[0]])
            case "odd":
                place, new = random.choice(tokens), random.choice([*ODD_TEXT, "", None])
            case "repeat":
                start = random.randrange(len(tokens))
                place, run = tokens[start], tokens[start : start + random.randint(1, 6)]
                new = "".join(token[0] for token in run) * random.choice([2, 40, 1500]) + place[0]
            case "nest":
                before, after = random.choice(["()", "()", "[]", "{}", ("-", ""), ("", "+1")])
                depth = random.choice([1, 20, 70, 190, 2000])
                new = before * depth + place[0] + after * depth
        text = text[: place.start()] + ("" if new is None else new + text[place.end() :])
    return text


def mutate_bytes(random, data):
    data = bytearray(data)
    for _ in times(random):
        start = random.randrange(len(data) + 1)
        word = random.choice([0, 1, 0x7F7FFFFF, 0x7F800000, 0x7FC00000, 0x7FA00000, 0xFFFFFFFF])
        new = random.choice([random.randbytes(1), random.randbytes(4), word.to_bytes(4, "little")])
        data[start : start + random.choice([len(new)] * 8 + [0, 9, len(data)])] = new
    return bytes(data)


def mutate_json(random, document):
    def places(holder):
        for key in list(holder if isinstance(holder, dict) else range(len(holder))):
            yield holder, key
            if isinstance(holder[key], dict | list):
                yield from places(holder[key])

    document = copy.deepcopy(document)
    for _ in times(random):
        everywhere = list(places(document))
        holder, key = random.choice(everywhere)
        alike = [each[name] for each, name in everywhere if name == key]
        if random.random() < 0.15:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(random.choice(random.choice([alike, ODD_JSON, ODD_JSON])))
    return document
