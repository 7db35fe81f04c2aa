"""Turn the link on, change it, and turn it off."""

import ssl
from pathlib import Path

from engine.core.datafiles import explained
from engine.core.errors import RefusalError
from engine.core.folders import make_private_folder
from engine.core.formatting import listed
from engine.domain.link_settings import LOOPBACK, LinkSettings
from engine.hl7.mllp import tls_context
from engine.service.lab import Lab
from engine.store.permissions import Permission
from engine.store.positions import latest_position
from engine.store.settings import change_settings, read_settings

_PATHS = ("inbox", "outbox", "certificate", "trust")


def in_words(link: LinkSettings) -> str:
    ways = {"listen on": link.listen, "watch": link.inbox, "send to": link.send, "write to": link.outbox}
    ways = {does: f"{LOOPBACK}:{place}" if place.isdecimal() else place for does, place in ways.items() if place}
    return (
        f"It is set to {listed([f'{does} {place}' for does, place in ways.items()])}." if ways else "The link is off."
    )


def _check_folders(link: LinkSettings, lab: Lab) -> None:
    if link.inbox and link.inbox == link.outbox:
        raise RefusalError("The inbox and the outbox are one folder, so the link would read its own reports.")
    for folder in map(Path, filter(None, (link.inbox, link.outbox))):
        if folder == lab.folder.resolve() or folder == Path.home():
            raise RefusalError(f"The link needs a folder of its own, and {folder} has other files.", "Choose another.")
        try:
            make_private_folder(folder)
        except OSError as error:
            raise RefusalError(f"{folder} cannot be used: {error.strerror}.", "Choose another folder.") from None


def set_link(lab: Lab, **changes: object) -> LinkSettings:
    """Change the settings that are named, and leave the rest. An empty text turns one off."""
    changes |= {name: str(Path(str(changes[name])).resolve()) for name in _PATHS if changes.get(name)}
    with explained("That link"):
        link = LinkSettings.model_validate(lab.settings().link.model_dump() | changes)
    lab.actor.require(Permission.CONFIGURE)
    if changes.get("certificate") or changes.get("trust"):
        tls_context(ssl.Purpose.CLIENT_AUTH, link.certificate, link.trust)
    if changes.get("inbox") or changes.get("outbox"):
        _check_folders(link, lab)
    with lab.database.changing(Permission.CONFIGURE) as change:
        if link.sends and not read_settings(change.connection).link.sends:  # earlier reports have left on paper
            link = link.model_copy(update={"sends_after": latest_position(change.connection).key})
        change_settings(change, link=link)
    return link


def turn_off(lab: Lab) -> None:
    set_link(lab, listen="", inbox="", send="", outbox="")
