"""Made-up English sentences, with a small knowledge base of Freebase-style CVTs. Some sentences state no event."""

from collections.abc import Iterator
from random import Random

from eventmill.examples.files import Story, document_files

_FIRST = "Alma Boris Celia Dario Edith Farid Greta Hugo Imani Jonas Keiko Lionel Mirela Nuno Odile Pavel Rhea Stellan"
_LAST = "Ashgrove Brandvold Corliss Dunmere Eskildsen Fenwright Galloran Hathersage Ilvane Jessamy Korrigan Lindqvar"
_STEMS, _ENDINGS = "Bor Cal Dren Fal Gor Hel Jun Kel Lum Mar Nor Pel Quen Ros Tal Vel", "ana ex ion ova ica ent ara is"
_TRADES = "Systems Foods Mining Labs Freight Media Optics Textiles"

# For each type: the property that points to its CVTs, the role that this fills, its other role and its date role.
_TYPES = {
    "business.acquisition": ("business.company.companies_acquired", "company", "company_acquired", "date"),
    "people.marriage": ("people.person.spouse_s", "person", "spouse", "from"),
    "business.employment_tenure": ("people.person.employment_history", "person", "company", "from"),
}
_STATED = {
    "business.acquisition": (
        "{0} acquired {1} in {2}.",
        "In {2}, {1} was bought by {0}.",
        "{0} completed its purchase of {1} in {2}.",
    ),
    "people.marriage": ("{0} married {1} in {2}.", "In {2}, {0} and {1} were married in a small ceremony."),
    "business.employment_tenure": ("{0} was employed by {1} from {2}.", "In {2}, {0} took a job at {1}."),
}
_UNSTATED = (
    "Among those named in the report were {0} and {1}.",
    "{0}, {1} and others sent flowers.",
    "Little is known of {0}.",
)


def company_name(random: Random) -> str:
    return f"{random.choice(_STEMS.split())}{random.choice(_ENDINGS.split())} {random.choice(_TRADES.split())}"


def person_name(random: Random) -> str:
    return f"{random.choice(_FIRST.split())} {random.choice('ABCDEFGH')}. {random.choice(_LAST.split())}"


def stories(count: int, seed: int) -> Iterator[Story]:
    random = Random(seed)

    def name(role: str) -> str:
        return company_name(random) if role.startswith("company") else person_name(random)

    for _ in range(count):
        event_type = random.choice(list(_TYPES))
        _, owner, other, when = _TYPES[event_type]
        year, month = random.randint(1975, 2020), random.choice([3, 6, 10])
        first, second = name(owner), name(other)
        written = random.choice([str(year), f"{ {3: 'March', 6: 'June', 10: 'October'}[month] } {year}"])
        sentences = [random.choice(_STATED[event_type]), *random.sample(_UNSTATED, random.randint(0, 1))]
        text = " ".join(sentence.format(first, second, written) for sentence in sentences)
        yield Story(text, [(event_type, {owner: first, other: second, when: f"{year}-{month:02}"})])


def _triples(told: list[Story]) -> Iterator[str]:
    topics: dict[object, str] = {}
    for number, (event_type, cells) in enumerate(event for story in told for event in story.events):
        pointer, owner, other, when = _TYPES[event_type]
        first, second = (topics.setdefault(cells[role], f"<topic{len(topics)}>") for role in (owner, other))
        yield f"{first} <{pointer}> _:cvt{number} .\n"
        yield f"_:cvt{number} <{event_type}.{other}> {second} .\n"
        yield f'_:cvt{number} <{event_type}.{when}> "{cells[when]}" .\n'
    yield from (f'{topic} <type.object.name> "{name}"@en .\n' for name, topic in topics.items())


def example_files(count: int = 400) -> dict[str, str]:
    told = list(stories(count, seed=1))
    return {"tables/events.nt": "".join(_triples(told))} | document_files(told, list(stories(5, seed=2)))
