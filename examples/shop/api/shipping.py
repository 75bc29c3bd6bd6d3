from dataclasses import dataclass

CENTS_PER_KILO = 250


@dataclass
class Parcel:
    grams: int


@dataclass
class Spice:
    name: str
    grams: int


def pack(spices: list[Spice]) -> Parcel:
    return Parcel(grams=sum(spice.grams for spice in spices))


def postage(parcel: Parcel) -> int:
    return parcel.grams * CENTS_PER_KILO // 1000
