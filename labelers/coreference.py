"""Other ways in which a document refers to a name: as its subject, or by a short name that it declares."""

import re
from collections import Counter
from collections.abc import Sequence

from eventmill.labelers.segmenting import IS_HAN
from eventmill.schemas.documents import Mention

POSSESSIVES = ("his", "her", "its")
_QUALIFIER = re.compile(r"\s*[(（][^()（）]*[)）]\s*$")
_PRONOUNS = {
    "male": re.compile(r"\b(?:[Hh]e|[Hh]is|him)\b|(?<!其)他(?![们們人])"),
    "female": re.compile(r"\b(?:[Ss]he|[Hh]er)\b|她(?![们們])"),
    "thing": re.compile(r"\b[Ii]ts?\b(?! (?:is|was) (?:\w+ ){1,2}(?:that|to)\b)|\bThey\b"),
}
_DEFINITION = re.compile(
    r"\b(?:is|was|are|were) (?:an?|the) (.{3,120}?)"
    r"(?= ?[,.;(] | (?:[a-z]+ed|of|in|by|for|from|that|which|with|about|on|at|written|starring)\b| ?\.?$)",
    re.M,
)
_THE_NOUN = re.compile(r"\b[Tt]he ([A-Za-z]{3,})\b(?! of\b| [A-Z])")
_ALWAYS_SUBJECT = {"company", "firm", "organization", "organisation"}
_THE_COMPANY = re.compile(r"[本该該]公司|(?<![限任子分母市总總团團份资資等本该該])公司(?!法|章程)")
_NAME_SUFFIXES = {"III", "The"}
_CAPITALISED = re.compile(r"\b[A-ZÀ-ÞĀ-Ž][\w'’-]{2,}")
_NAME_BEFORE = re.compile(r"(?:\w|-|(?<=[\w,] )[A-Z][\w.]* )\Z")
_LIFE_DATES = re.compile(r"\( ?(?:[^()]{0,120} )?(?:born|née)\b|\d{4} ?[-–] ?[\w ,]{3,20} \d{4} ?\)")
_WORK = re.compile(r"\bis an? \d{4}\b")
_HABITUAL = 3
_DECLARATION_HOLDS = 200_000  # characters
_DECLARATION = re.compile(
    r"\s{0,2}[(（][^()（）]{0,24}?(?:简称|簡稱|下称|下稱|以下称)为?[:：]?([^()（）]{1,60})[)）]"
    r"|\s{0,2}\(\s?(?:hereinafter\s|the\s|or\s)*([\"“][^()]{2,80}[\"”]|[A-Z]{2,8})\s?\)"
)
_QUOTED = re.compile(r"[\"“「‘']\s?([^\"“”「」‘’']{2,30}?),?\s?[\"”」’']")


def subject_name(title: str | None) -> str:
    """A title without the note that tells namesakes apart: `Up (film)` is about `Up`."""
    return _QUALIFIER.sub("", title) if title else ""


def subject_mentions(title: str, text: str) -> list[Mention]:
    """Pronouns, a part of the name, and descriptions such as "the company" that stand for a document's subject."""
    name = subject_name(title)
    pronouns = {
        kind: [each for each in pattern.finditer(text) if not _is_in_a_title(each)]
        for kind, pattern in _PRONOUNS.items()
    }
    # What opens a sentence is most often the subject, so those pronouns count for more.
    votes = {kind: sum(1 + 3 * each[0][0].isupper() for each in found) for kind, found in pronouns.items()}
    descriptions = _descriptions(title, text)
    person = max(("male", "female"), key=votes.__getitem__)
    is_person = _LIFE_DATES.search(text, 0, 300) or (
        votes[person] > votes["thing"] + 4 * len(descriptions) and not _WORK.search(text, 0, 300)
    )
    words = [word for word in _CAPITALISED.findall(name.partition(",")[0]) if word not in _NAME_SUFFIXES]
    if is_person:
        references = [Mention(*found.span(), "pronoun") for found in pronouns[person]]
        if len(words) < 2:
            return references
        with_middle_names = re.finditer(
            rf"{re.escape(words[0])}(?: [A-ZÀ-Þ][\w.]*){{1,3}} {re.escape(words[-1])}\b", text
        )
        return (
            references
            + [Mention(*found.span(), "fuzzy") for found in with_middle_names]
            + _alone(words[-1], text, "surname")
        )
    references = [Mention(*found.span(), "pronoun") for found in pronouns["thing"]] + descriptions
    # A part of a thing's name (Dunmere, for Athletic Dunmere) counts once the text keeps using it alone.
    parts = (_alone(word, text, "short_name") for word in words if word != name and word.lower() not in text)
    return references + [mention for mentions in parts if len(mentions) >= _HABITUAL for mention in mentions]


def _is_in_a_title(pronoun: re.Match[str]) -> bool:
    """A capital after another word: "Leave Without It"."""
    before = pronoun.string[max(0, pronoun.start() - 2) : pronoun.start()]
    return pronoun[0][0].isupper() and before[:1].isalnum() and before[1:] == " "


def _descriptions(title: str, text: str) -> list[Mention]:
    """ "The" with what the opening calls the subject ("is a 1999 thriller *film*"), or with a word of its title."""
    uses = list(_THE_NOUN.finditer(text))
    definition = _DEFINITION.search(text, 0, 600)
    nouns = set(re.findall(r"([A-Za-z]+)(?= and\b|$)", definition[1]) if definition else ())
    nouns |= {*re.findall("[a-z]+", title.lower())[-1:], *_ALWAYS_SUBJECT}
    # Also the noun that a long text keeps opening sentences with: "The club ...".
    openers = Counter(use[1] for use in uses if use[0][0] == "T" and use[1].islower())
    nouns |= {
        noun
        for rank, (noun, count) in enumerate(openers.most_common())
        if count >= _HABITUAL and (not rank or noun in title.lower())
    }
    found = [use for use in uses if use[1].lower() in nouns] + list(_THE_COMPANY.finditer(text))
    return [Mention(*use.span(), "description") for use in found]


def _alone(word: str, text: str, matcher: str) -> list[Mention]:
    """Where a word stands with no other name beside it: with one, a surname is a relative's."""
    uses = re.finditer(rf"{re.escape(word)}s?\b(?![ -][A-Z])", text)
    return [
        Mention(use.start(), use.start() + len(word), matcher)
        for use in uses
        if not _NAME_BEFORE.search(text, max(0, use.start() - 24), use.start())
    ]


def short_names(mentions: Sequence[Mention], text: str) -> list[Mention]:
    """Later uses of the short names declared after any of `mentions`: 以下简称“宏远”, `Acme Corp. ("Acme")`."""
    found: list[Mention] = []
    declared: set[str] = set()
    for mention in mentions:
        if declaration := _DECLARATION.match(text, mention.end + (text[mention.end : mention.end + 1] == ".")):
            body = declaration[1] or declaration[2]
            for short in set(_QUOTED.findall(body) or [body.strip()]) - declared:
                declared.add(short)
                found += (
                    Mention(*use.span(), "short_name")
                    for use in _uses(short).finditer(text, declaration.end(), declaration.end() + _DECLARATION_HOLDS)
                )
    return found


def _uses(short: str) -> re.Pattern[str]:
    if short == "公司":
        return _THE_COMPANY
    return re.compile(re.escape(short) if IS_HAN.search(short) else rf"(?<!\w){re.escape(short)}(?!\w)")
