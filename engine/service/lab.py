"""A lab, in a folder or on a server: its settings, its model, and what it holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from engine.core.errors import CancelledError, RefusalError
from engine.core.folders import is_server_address
from engine.core.formatting import quoted, spelling_key
from engine.core.progress import Progress
from engine.domain.audit_records import ImportRecord, Position
from engine.domain.catalogue import Marker
from engine.domain.disease import Disease
from engine.domain.incidence import Incidence
from engine.domain.protocol import Protocol
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.saved_rows import SavedRow
from engine.pathway.worklist import Worklist
from engine.reports.wording import EARLIER_SIMULATED, SECOND_SIMULATED, model_caution
from engine.service.scoring.score_table import Scores
from engine.service.scoring.scorer import SECOND_OPINION, Scorer, model_digest, model_disease
from engine.store import audit, entries_and_results, import_answers, register
from engine.store.backend import Backend
from engine.store.changes import Change
from engine.store.database import Database
from engine.store.lab_settings import Settings
from engine.store.permissions import Actor, Permission, Role
from engine.store.positions import latest_position
from engine.store.risks import definitions_in_use, read_risks, stored_for
from engine.store.settings import change_settings, read_definition, read_rules, read_settings
from engine.store.worklist import read_worklist
from engine.triage.rules import completed, known_protocols

__all__ = ["Permission", "Role", "SavedRow"]

MOST_IDS_RECORDED = 1000
AS_WRITTEN = ("raw", "column")  # of a result. Only its trace needs them


@dataclass(frozen=True)
class Overview:
    """What the window shows of a lab as a whole."""

    settings: Settings
    worklist: Worklist
    held_rows: list[SavedRow]
    imports: list[ImportRecord]
    model_name: str
    caution: str
    protocol: str  # the name of the one that the population follows
    protocols: dict[str, Protocol]  # those that it can choose from, each with its critical rules in full
    incidence: Incidence
    markers: list[Marker]
    scored: tuple[str, ...]
    disease: Disease
    account: str
    display_name: str
    logo: bytes
    records_stamp: str  # changes whenever its records do
    clock_warning: str  # if this computer's clock is behind the audit trail
    answers: dict[str, str]  # to the import's questions
    position: Position  # the last audit record that it shows the outcome of


def _check_protocols(settings: Settings, active: Scorer) -> None:
    """Refuse protocols that the lab lacks, or that it could not use with its active model."""
    disease, protocols = active.disease, known_protocols(active.disease, settings.protocols)
    chosen = settings.protocol or disease.default_protocol
    if chosen not in protocols:
        raise RefusalError(f"The lab has no protocol {quoted(chosen)}.", "Add it in Settings.")
    if any(protocols[name].by_score for name in (chosen, *settings.protocols)):
        raise RefusalError("A lab's categories rest on each woman's risk, and that protocol's do not.")
    for name in (chosen, disease.carriers_protocol):
        protocols[name].check_model(model_digest(active.content), "Make that model the active one first.")
    settings.rule_choices.rules_for(disease)  # each risk group keeps its protocol


class Lab:
    """One in a folder. `sharing.signing_in.sign_in` gives one on a server, with which all else works alike."""

    is_shared = False

    def __init__(self, folder: Path | str, actor: Actor | None = None, backend: Backend | None = None) -> None:
        if is_server_address(folder):  # which must not become the name of a folder
            raise RefusalError("A folder is needed here, and that is the address of a shared lab.")
        self.folder = Path(folder)
        self.database = Database(backend, self.folder, actor or Actor(), self._finish_upgrade)

    @classmethod
    def _finish_upgrade(cls, change: Change, revision: str) -> None:
        from engine.service.upkeep.upgrading import finish_upgrade  # slow to load, and seldom needed

        finish_upgrade(change, revision, cls.scorer)

    @classmethod
    def existing(cls, folder: Path) -> "Lab":
        lab = cls(folder)
        lab.refuse_if_absent()
        return lab

    def refuse_if_absent(self) -> None:
        self.database.refuse_if_absent()

    @property
    def place(self) -> str:
        """Its folder, or its address on a server. It never holds a password."""
        return self.database.backend.place

    @property
    def actor(self) -> Actor:
        """Who is at work: her `account`, her `permissions` and, in a shared lab, her `role`."""
        return self.database.actor

    def refresh_actor(self) -> None:
        """Take up any change to her role. Only a shared lab has roles."""

    @staticmethod
    def scorer(connection: sa.Connection) -> Scorer:
        """Load what new results are scored with."""
        settings = read_settings(connection)
        rules = settings.rule_choices.rules_for
        if settings.model is None:
            return Scorer.from_file(None, rules, settings.markers)
        return Scorer.of(read_definition(connection, settings.model), "The lab's model", rules, settings.markers)

    def second_scorer(self, connection: sa.Connection) -> Scorer:
        """Load what gives new results a second opinion. It is the active model where the lab has none that fits."""
        settings, active = read_settings(connection), self.scorer(connection)
        key = settings.second_model
        content = SECOND_OPINION.read_bytes() if key is None else read_definition(connection, key)
        if model_disease(content, "The lab's second model").name != active.disease.name:
            return active
        return Scorer.of(content, "The lab's second model", lambda disease: active.rules, settings.markers)

    def scorer_of(self, connection: sa.Connection, model_key: int, rules_key: int) -> Scorer:
        """Load what a stored risk was made with."""
        rules = partial(read_rules, connection, rules_key)
        content = read_definition(connection, model_key)
        return Scorer.of(content, "The lab's model", rules, read_settings(connection).markers)

    def overview(self, patient_ids: Sequence[str] | None = None) -> Overview:
        """With `patient_ids`, its worklist has only those women."""
        with self.database.reading() as connection:
            return self.overview_with(connection, read_worklist(connection, patient_ids))

    def overview_with(self, connection: sa.Connection, worklist: Worklist) -> Overview:
        scorer, settings = self.scorer(connection), read_settings(connection)
        disease, known = scorer.disease, known_protocols(scorer.disease, settings.protocols)
        protocol = settings.protocol or disease.default_protocol
        offered = sorted({*disease.protocols_by_name, protocol}) + list(settings.protocols)
        return Overview(
            settings,
            worklist,
            entries_and_results.held_rows(connection),
            entries_and_results.read_imports(connection),
            scorer.model.card.name,
            model_caution(scorer.model.card) or self._other_caution(connection),
            protocol,
            {name: completed(known[name], disease) for name in offered if not known[name].by_score},
            scorer.rules.incidence,
            scorer.catalogue.markers,
            scorer.model.markers,
            scorer.disease,
            self.actor.account,
            audit.display_name(connection, self.actor.account),
            b"" if settings.logo is None else read_definition(connection, settings.logo),
            audit.records_stamp(connection),
            audit.clock_warning(connection),
            import_answers.read_answers(connection),
            latest_position(connection),
        )

    def _other_caution(self, connection: sa.Connection) -> str:
        """A simulated model's risks stay on show after the lab has switched from it, and as second opinions."""
        for role, caution in (("model_id", EARLIER_SIMULATED), ("second_model_id", SECOND_SIMULATED)):
            if any(
                self.scorer_of(connection, *keys).model.card.simulated for keys in definitions_in_use(connection, role)
            ):
                return caution
        return ""

    def disease(self) -> Disease:
        """Give that of its active model."""
        with self.database.reading() as connection:
            return self.scorer(connection).disease

    def settings(self) -> Settings:
        with self.database.reading() as connection:
            return read_settings(connection)

    def change(self, display_name: str | None = None, **changes: object) -> None:
        """Change the lab's settings, or the name under which the user signs."""
        with self.database.changing(Permission.CONFIGURE if changes else Permission.OWN_NAME) as change:
            active = self.scorer(change.connection)
            if changes.get("protocol") == active.disease.default_protocol:
                changes["protocol"] = ""
            if display_name is not None:
                change.set_display_name(display_name)
            change_settings(change, **changes)
            _check_protocols(read_settings(change.connection), active)

    @contextmanager
    def exporting(self, what: str, patient_ids: Sequence[str] = ()) -> Iterator[None]:
        """Audit something that is about to leave the lab, and its failure if it then does not."""
        whose = ", ".join(patient_ids) if len(patient_ids) <= MOST_IDS_RECORDED else ""

        def record(summary: str) -> None:
            if self.database.exists:
                with self.database.changing(Permission.EXPORT) as change:
                    change.record(audit.Kind.EXPORT, summary, register.find(change.connection, patient_ids).keys, whose)

        record(what)
        try:
            yield
        except (RefusalError, CancelledError):
            with suppress(RefusalError):
                record(f"Not finished: {what}")
            raise

    def add_marker(self, name: str, unit: str = "", aliases: tuple[str, ...] = (), log_scale: bool = False) -> None:
        if not spelling_key(name) or len(name) > 60:
            raise RefusalError("A marker needs a name of up to 60 characters, with a letter or digit in it.")
        with self.database.changing(Permission.CONFIGURE) as change:
            own = read_settings(change.connection).markers
            vocabulary = Vocabulary(self.scorer(change.connection).disease.catalogue(own), {})
            for spelling in (name, *aliases):
                meaning = vocabulary.meaning(spelling)
                if (meaning and meaning.visit is None) or spelling_key(spelling) in Scores.OWN_COLUMNS:
                    raise RefusalError(f"“{spelling}” already has a meaning in OvScreen.", "Choose another name.")
            marker = Marker(name=name.strip(), unit=unit.strip(), aliases=list(aliases), log_scale=log_scale)
            change_settings(change, markers=[*own, marker])

    def scores(self, progress: Progress, patient_ids: Sequence[str] | None = None) -> Scores:
        """Read every visit, or these women's, with its stored risk. Nothing is scored again."""
        with self.database.reading() as connection:
            women = register.everyone(connection) if patient_ids is None else register.find(connection, patient_ids)
            visits = self.scorer(connection).visits(
                entries_and_results.read_records(connection, women, progress, AS_WRITTEN)
            )
            stored = stored_for(visits, read_risks(connection, women, progress))
            cards = [self.scorer_of(connection, *keys).model.card for keys in definitions_in_use(connection)]
        return Scores(visits, stored, cards, self.disease())
