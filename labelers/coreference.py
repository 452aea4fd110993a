"""Other ways in which a document refers to a name: as its subject, or by a short name that it declares."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from eventmill.labelers.segmenting import HAN
from eventmill.schemas.documents import Mention

_QUALIFIER = re.compile(r"\s*[(（][^()（）]*[)）]\s*$")
_PRONOUNS = {
    "male": re.compile(r"\b(?:[Hh]e|[Hh]is|him)\b|(?<!其)他(?![们們人])"),
    "female": re.compile(r"\b(?:[Ss]he|[Hh]er)\b|她(?![们們])"),
    "thing": re.compile(r"\b[Ii]ts?\b(?! (?:is|was) (?:\w+ ){1,2}(?:that|to)\b)"),
}
_DEFINITION = re.compile(
    r"\b(?:is|was|are|were) (?:an?|the) (.{3,120}?)(?= ?[,.;(] | (?:[a-z]+ed|of|in|by|for|from|that|which|with|about|on|at|written|starring)\b| ?\.?$)",
    re.M,
)
_THE_NOUN = re.compile(r"\b[Tt]he ([A-Za-z]{3,})\b(?! of\b| [A-Z])")
_ALWAYS_SUBJECT = {"company", "firm", "organization", "organisation"}
_THE_COMPANY = re.compile(r"[本该該]公司|(?<![限任子分母市总總团團份资資等本该該])公司(?!法|章程)")
_NAME_SUFFIXES = {"Jr", "Sr", "II", "III", "IV"}
_DECLARATION = re.compile(
    r"\s{0,2}[(（][^()（）]{0,24}?(?:简称|簡稱|下称|下稱|以下称)为?[:：]?([^()（）]{1,60})[)）]"
    r"|\s{0,2}\(\s?(?:hereinafter\s|the\s|or\s)*([\"“][^()]{2,80}[\"”]|[A-Z]{2,8})\s?\)"
)
_QUOTED = re.compile(r"[\"“「‘']\s?([^\"“”「」‘’']{2,30}?),?\s?[\"”」’']")
_IS_HAN = re.compile(f"[{HAN}]")


def subject_name(title: str | None) -> str:
    """A title without the note that tells namesakes apart: `Up (film)` is about `Up`."""
    return _QUALIFIER.sub("", title) if title else ""


def subject_mentions(title: str, text: str) -> list[Mention]:
    """Pronouns, a surname and descriptions such as "the company" that stand for a document's subject."""
    pronouns = {kind: list(pattern.finditer(text)) for kind, pattern in _PRONOUNS.items()}
    words = [word for word in subject_name(title).partition(",")[0].split() if word.rstrip(".") not in _NAME_SUFFIXES]
    # What opens a sentence is most often the subject, so those pronouns count for more.
    votes = {kind: sum(1 + 3 * found[0][0].isupper() for found in all_found) for kind, all_found in pronouns.items()}
    nouns = _defining_nouns(title, text)
    descriptions = [found for found in _THE_NOUN.finditer(text) if found[1].lower() in nouns]
    person, weight = Counter({kind: votes[kind] for kind in ("male", "female")}).most_common(1)[0]
    opening = text[:300]
    is_work = bool(_QUALIFIER.search(title)) and not weight or bool(re.search(r"\bis an? \d{4}\b", opening))
    is_born = bool(re.search(r"\bborn\b|\d{4} ?[-–] ?[\w ,]{0,20}\d{4} ?\) (?:,? ?was)", opening))
    if is_born or (weight > votes["thing"] + 4 * len(descriptions) and not is_work):
        mentions = [Mention(*found.span(), "pronoun") for found in pronouns[person]]
        if len(words) > 1 and words[-1][:1].isupper() and len(words[-1]) > 2:
            mentions += _surnames(words[-1], text)
        return mentions
    mentions = [Mention(*found.span(), "pronoun") for found in pronouns["thing"]]
    mentions += [Mention(*found.span(), "description") for found in descriptions]
    return mentions + [Mention(*found.span(), "description") for found in _THE_COMPANY.finditer(text)]


def _defining_nouns(title: str, text: str) -> set[str]:
    """What the opening calls the subject ("is a 1999 American thriller *film*"), and the words of its title."""
    definition = _DEFINITION.search(text, 0, 600)
    heads = re.findall(r"([A-Za-z]+)(?= and\b|$)", definition[1]) if definition else []
    return {word.lower() for word in [*heads, *re.findall("[A-Za-z]+", title)[-1:]]} | _ALWAYS_SUBJECT


def _surnames(surname: str, text: str) -> Iterator[Mention]:
    """A surname that stands alone: with another name before or after it, it is a relative's."""
    for found in re.finditer(rf"{re.escape(surname)}\b(?! [A-Z])", text):
        before = re.search(r"(?:\w|(?<=[\w,] )[A-Z][\w.]* |-)\Z", text[max(0, found.start() - 24) : found.start()])
        if not before:
            yield Mention(*found.span(), "surname")


def short_names(mentions: Sequence[Mention], text: str) -> list[Mention]:
    """Later uses of the short names declared after any of `mentions`: 以下简称“宏远”, `Acme Corp. ("Acme")`."""
    found: list[Mention] = []
    declared: set[str] = set()
    for mention in mentions:
        if declaration := _DECLARATION.match(text, mention.end + (text[mention.end : mention.end + 1] == ".")):
            body = declaration[1] or declaration[2]
            for short in set(_QUOTED.findall(body) or [body.strip()]) - declared:
                declared.add(short)
                found += (Mention(*use.span(), "short_name") for use in _uses(short).finditer(text, declaration.end()))
    return found


def _uses(short: str) -> re.Pattern[str]:
    if short == "公司":
        return _THE_COMPANY
    return re.compile(re.escape(short) if _IS_HAN.search(short) else rf"(?<!\w){re.escape(short)}(?!\w)")
