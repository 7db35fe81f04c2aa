"""Names, addresses and requests for the demo. Each is put together from parts, and is nobody's."""

import numpy as np

from engine.core.columns import Floats, Objects, map_distinct, objects, repeated
from engine.core.formatting import iso_date

GIVEN_NAMES = (
    *("Ada", "Bronwen", "Chloé", "Dilys", "Esme", "Farida", "Greta", "Hana", "Ines", "Joyce", "Kirsten", "Leila"),
    *("Maeve", "Nadia", "Olwen", "Priya", "Rosa", "Sunita", "Thea", "Una", "Vera", "Wendy", "Yasmin"),
)
STEMS = ("Ashen", "Bram", "Cal", "Dun", "Elder", "Fenn", "Gorse", "Hazel", "Ivel", "Kest", "Lark", "Marl", "Nether")
ENDINGS = ("bourne", "combe", "gill", "holt", "mere", "stow", "wick")
DOCTORS = 5


def _word(number: int) -> str:
    return STEMS[number % len(STEMS)] + ENDINGS[number % len(ENDINGS)]


def invented_details(patient_ids: Objects) -> dict[str, Objects]:
    """By input column. They follow from the number that ends each ID."""
    numbers = map_distinct(patient_ids, lambda patient_id: int(patient_id[-5:]), int)
    return {
        "name": map_distinct(numbers, lambda n: f"{GIVEN_NAMES[n % len(GIVEN_NAMES)]} {_word(3 * n)}"),
        # NHS numbers that begin with 999, and postcodes with ZZ, are never given out.
        "national_id": map_distinct(numbers, lambda n: f"999{(n * 7919) % 10**7:07}"),
        "address": map_distinct(
            numbers, lambda n: f"{1 + n % 60} {_word(5 * n + 1)} Road, Exampleton, ZZ1 {n % 9 + 1}AB"
        ),
        "gp": map_distinct(
            numbers % DOCTORS, lambda n: f"Dr {_word(11 * n + 4)}, {_word(n + 2)} Surgery, Exampleton, ZZ2 1GP"
        ),
        # Nor are these numbers, which are kept for drama.
        "phone": map_distinct(numbers, lambda n: f"07700 900{n % 1000:03}"),
        "gp_phone": map_distinct(numbers % DOCTORS, lambda n: f"01632 960{n:03}"),
    }


def invented_requests(sampled: Floats, sites: Objects) -> dict[str, Objects]:
    minutes = np.random.default_rng(0).integers(9 * 60, 13 * 60, len(sampled)).tolist()

    def clock(minute: int) -> str:
        return f"{minute // 60:02}:{minute % 60:02}"

    return {
        "sample_id": objects(f"S{40_000 + row}" for row in range(len(sampled))),
        "specimen_type": repeated("Serum", len(sampled)),
        "sample_time": objects(map(clock, minutes)),
        "received": objects(
            f"{iso_date(day)} {clock(minute + 150)}" for day, minute in zip(sampled.tolist(), minutes, strict=True)
        ),
        "requester": repeated("Surveillance nurse", len(sampled)),
        "location": sites,
    }
