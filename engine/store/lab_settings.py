"""A lab's settings."""

from typing import Literal

from engine.core.datafiles import Data
from engine.core.formatting import DateFormat
from engine.domain.catalogue import Marker
from engine.domain.incidence import Incidence
from engine.domain.link_settings import LinkSettings
from engine.domain.protocol import Protocol
from engine.domain.records import Conversion, FirstOperations
from engine.triage.rules import RuleChoices


class Upgrade(Data):
    """What became of a lab at its latest upgrade."""

    key: int  # of its audit record
    listed: int = 0  # women with an unanswered critical result
    listed_ids: list[str] = []  # release 0.2.0 stored only their number
    recalled: dict[str, list[str]] = {}  # the IDs of those whom an earlier release had let go quiet, by the reason
    sites_to_check: list[str] = []  # the IDs of those whom only a file's word for their cancer's site has stopped
    new_protocol: str = ""  # its disease's own, if the lab had followed that of ovarian cancer by default
    model: Literal["kept", "moved", "offered"] = "kept"
    former_model: int | None = None
    former_second: int | None = None  # if the lab never chose it, so that it follows the model
    settled: bool = False  # someone has answered the notice


class BackupKey(Data):
    """What encrypts a backup and cannot open one: an X25519 public key, and the salt of its passphrase. In hex."""

    salt: str
    public_key: str


class Settings(Data):
    name: str = ""
    address: str = ""
    contact_name: str = ""  # whom letters tell her to ask for
    copies_invitations: bool = True  # to her GP
    paper: Literal["a4", "letter"] = "a4"
    logo: int | None = None
    date_format: DateFormat = "long"
    prints_second_opinion: bool = True
    letters: dict[str, str] = {}  # its own wording, by the name of OvScreen's that it replaces
    protocol: str = ""  # by default, that of its disease
    protocols: dict[str, Protocol] = {}  # the lab's own, and its edits of OvScreen's
    incidence: dict[str, Incidence] | None = None  # its own, by the disease's name
    conversions: list[Conversion] = []
    model: int | None = None  # fixed at the first import, so that a new release's starter does not replace it
    second_model: int | None = None  # likewise. The active model here means that there is no second opinion
    markers: list[Marker] = []
    mappings: dict[str, dict[str, str]] = {}  # the roles last given to the columns of each set of headers
    comment_phrases: list[str] = []  # its own, any of which in a comment holds the result
    national_number: str = ""  # the kind whose check digit is checked
    pseudonym_key: str = ""
    backup_key: BackupKey | None = None
    second_person: bool = False  # must authorise an amended or Severe report
    link: LinkSettings = LinkSettings()
    upgrade: Upgrade | None = None
    first_operations: FirstOperations = FirstOperations()

    @property
    def rule_choices(self) -> RuleChoices:
        return RuleChoices(self.protocol, self.protocols, self.incidence or {})
