"""What a lab has settled about its files: its remembered answers, and its own phrases for comments."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted
from engine.importing.cell_parsers.known_words import words_of
from engine.importing.cell_parsers.national_numbers import KINDS
from engine.importing.options import COLUMN_ANSWER, DATE_ORDER, Customs
from engine.importing.questions import subjects_of
from engine.service.lab import Lab
from engine.store import audit, import_answers
from engine.store.met_columns import usual_words
from engine.store.permissions import Permission
from engine.store.settings import change_settings, read_settings

NATIONAL_NUMBERS = KINDS
_TOPICS = {
    "cell": "A column and its value",
    "high": "One woman's high result that is in doubt",
    "remark": "A common comment",
    "group": "A risk group",
    "code": "A code for a death or a withdrawal",
    "gene": "Words that name a gene",
    "heading": "A title or a heading",
    "sex": "A code for a sex",
    "menopause": "A code for a menopausal status",
    "dilution": "A column of dilutions",
    "words": "Words in place of a result",
    "test": "A test",
    "unit": "A unit",
    "request": "One result that may not be for screening",
    "dummy": "An ID that may be a dummy",
    "address": "A woman's earlier address",
    "gp": "A woman's earlier GP",
    "origin": "The year from which dates are counted",
}
_CHOICES = {
    "skip": "Leave out",
    "hold": "Hold",
    "score": "Score",
    "retest": "Unsuitable: retest her",
    "routine": "Standard wording",
    "none": "No result",
    "other": "Another test",
    "dmy": "Day first",
    "mdy": "Month first",
    "show": "Show to the signer",
}
ENCODING = "encoding"  # the answer that names the code page of its text files


def read_customs(connection: sa.Connection) -> Customs:
    settings = read_settings(connection)
    groups = list(Lab.scorer(connection).rules.incidence.cumulative_percent)
    said = import_answers.read_answers(connection)
    return Customs(
        settings.mappings,
        said,
        settings.comment_phrases,
        groups,
        is_a_lab=True,
        national_number=settings.national_number,
        usual_words=usual_words(connection),
        link=settings.link,
    )


def customs_of(lab: Lab) -> Customs:
    with lab.database.reading() as connection:
        return read_customs(connection)


def about_rows(remembered: Mapping[str, str]) -> dict[str, str]:
    """Leave out the meanings of columns, which have a list of their own."""
    return {key: choice for key, choice in remembered.items() if not key.startswith(COLUMN_ANSWER)}


def in_words(key: str, choice: str) -> tuple[str, str]:
    topic, *subjects = subjects_of(key)
    about = ": ".join(filter(None, [_TOPICS.get(topic, topic.capitalize()), ", ".join(map(quoted, subjects))]))
    return about, _CHOICES.get(choice, choice)


def forget_answers(lab: Lab, keys: Sequence[str]) -> None:
    """Have these questions asked again. What was imported under the answers stays."""
    with lab.database.changing(Permission.IMPORT) as change:
        if absent := sorted(set(keys) - about_rows(import_answers.read_answers(change.connection)).keys()):
            raise RefusalError(f"The lab remembers no answer to {quoted(absent[0])}.")
        change.record(audit.Kind.SETTING, f"Forgot the answer to {listed(keys, len(keys))}")
        import_answers.forget(change, keys)


def change_phrases(lab: Lab, added: Sequence[str] = (), removed: Sequence[str] = ()) -> None:
    """Change the lab's own phrases, any of which in a comment holds its result."""
    if not all(map(words_of, added)):
        raise RefusalError("A phrase needs a letter or a digit.")
    with lab.database.changing(Permission.CONFIGURE) as change:
        own = read_settings(change.connection).comment_phrases
        if absent := [phrase for phrase in removed if phrase not in own]:
            raise RefusalError(f"{quoted(absent[0])} is not one of the lab's own phrases.")
        phrases = dict.fromkeys([*own, *(" ".join(phrase.split()) for phrase in added)])
        change_settings(change, comment_phrases=[phrase for phrase in phrases if phrase not in removed])


def remember_date_order(lab: Lab, order: str) -> None:
    with lab.database.changing(Permission.IMPORT) as change:
        change.record(audit.Kind.SETTING, f"Answers for a form: {DATE_ORDER}={order}")
        import_answers.remember(change, {DATE_ORDER: order})


def choose_national_number(lab: Lab, kind: str) -> None:
    """Say which kind of national number the lab uses, so that its check digit is checked. With none, no number's is."""
    if kind and kind not in KINDS:
        choices = listed([*KINDS, "none"], len(KINDS) + 1, "or")
        raise RefusalError(f"{quoted(kind)} is not a kind of national number that can be checked.", f"Use {choices}.")
    with lab.database.changing(Permission.CONFIGURE) as change:
        change_settings(change, national_number=kind)
