"""Writes the generated inputs of programs.ini into the current folder, the same every time."""

import array
import json
import math
import random
import wave
from pathlib import Path
from typing import Any

SAMPLES_PER_SECOND = 44100


def orders(count: int) -> list[dict[str, Any]]:
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghilmnoprstu", k=chance.randint(2, 9))) for _ in range(3000)]
    return [
        {
            "id": number,
            "city": chance.choice(words[:300]),
            "note": " ".join(chance.choices(words, k=chance.randint(1, 12))),
            "items": [
                {"name": chance.choice(words), "price": chance.randrange(10000) / 4}
                for _ in range(chance.randint(1, 5))
            ],
        }
        for number in range(count)
    ]


def orders_as_xml(count: int) -> str:
    lines = []
    for order in orders(count):
        items = "".join(f'<item price="{each["price"]}">{each["name"]}</item>' for each in order["items"])
        lines.append(f'<order city="{order["city"]}"><note>{order["note"]}</note>{items}</order>\n')
    return f"<orders>\n{''.join(lines)}</orders>\n"


def write_music(name: str, seconds: int) -> None:
    """Fading chords over a little noise, in stereo. One second of them is repeated."""
    chance = random.Random(2)
    samples = array.array("h")
    note_length = SAMPLES_PER_SECOND // 5
    for _ in range(5):
        steps = [2 * math.pi * chance.uniform(100, 3000) / SAMPLES_PER_SECOND for _ in range(4)]
        for at in range(note_length):
            tones = [5000 * math.exp(-3 * at / note_length) * math.sin(step * at) for step in steps]
            samples.extend(int(sum(side) + chance.gauss(0, 60)) for side in (tones[:3], tones[1:]))
    with wave.open(name, "wb") as file:
        file.setparams((2, 2, SAMPLES_PER_SECOND, 0, "NONE", ""))
        file.writeframes(samples.tobytes() * seconds)


def picture(tile_side: int, tiles: int) -> bytes:
    """A square PPM file, tiled with a pattern that has gradients, edges and grain as a photograph does."""
    chance = random.Random(3)

    def shade(x: int, y: int, colour: int) -> int:
        gradient = 60 * math.sin(x / (11 + 5 * colour)) * math.cos(y / 17)
        return int(100 + gradient + 50 * ((x // 23 + y // 37) % 2) + chance.uniform(-9, 9))

    places = range(tile_side)
    rows = [bytes(shade(x, y, colour) for x in places for colour in range(3)) * tiles for y in places]
    return f"P6 {tile_side * tiles} {tile_side * tiles} 255\n".encode() + b"".join(rows) * tiles


def clauses(variables: int) -> str:
    """Random 3-SAT, with the 4.26 clauses for each variable at which it is hardest."""
    chance = random.Random(4)
    lines = [
        " ".join(str(each * chance.choice((-1, 1))) for each in chance.sample(range(1, variables + 1), 3))
        for _ in range(int(4.26 * variables))
    ]
    return f"p cnf {variables} {len(lines)}\n" + "".join(f"{line} 0\n" for line in lines)


def packing_problem(rows: int, columns: int) -> str:
    """A sparse linear program in CPLEX's format."""
    chance = random.Random(5)

    def weighted_sum(variables: list[int]) -> str:
        return "\n + ".join(f"{chance.randint(1, 99)} x{each}" for each in variables)

    everything = list(range(columns))
    limits = "".join(f"{weighted_sum(chance.sample(everything, 12))} <= 500\n" for _ in range(rows))
    bounds = "".join(f"x{each} <= 10\n" for each in everything)
    return f"Maximize\n{weighted_sum(everything)}\nSubject To\n{limits}Bounds\n{bounds}End\n"


if __name__ == "__main__":
    Path("orders.json").write_text(json.dumps(orders(8000)))
    Path("orders.xml").write_text(orders_as_xml(25000))
    write_music("flac.wav", 22)
    write_music("vorbis.wav", 9)
    Path("large.ppm").write_bytes(picture(250, 10))
    Path("small.ppm").write_bytes(picture(40, 1))
    Path("clauses.cnf").write_text(clauses(400))
    Path("packing.lp").write_text(packing_problem(600, 900))
