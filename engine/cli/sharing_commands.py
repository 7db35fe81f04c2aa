"""The commands that move a lab to a server, and say who may use it."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.cli.console import progress_bar, say
from engine.cli.labs import lab_at, open_lab, signed_in
from engine.cli.options import LabFolder
from engine.core.errors import RefusalError
from engine.core.folders import is_server_address

if TYPE_CHECKING:
    from engine.service.sharing.signing_in import SharedLab

NEW_PASSWORD_VARIABLE = "OVSCREEN_NEW_PASSWORD"
RoleName = Literal["viewer", "clerk", "clinician", "signer", "scientist", "manager", "link"]
Name = Annotated[str, typer.Argument(metavar="NAME", help="Her account.")]

app = typer.Typer()
user = typer.Typer(help="Say who may use a shared lab, and in which role.")
app.add_typer(user, name="user")


@app.command()
def share(
    url: Annotated[str, typer.Argument(metavar="URL", help="postgresql://USER@HOST:PORT/DATABASE, which USER owns.")],
    folder: LabFolder,
    keep_backups: Annotated[
        bool, typer.Option("--keep-backups", help="Leave the folder's backups as they are, not encrypted.")
    ] = False,
) -> None:
    """Move a lab into an empty PostgreSQL database, and retire the folder's copy."""
    from engine.service.sharing import moving

    lab, shared = lab_at(folder), signed_in(url)
    with progress_bar() as progress:
        of_backups = moving.share(lab, shared, progress, keep_backups)
    say(f"Moved the lab to {shared.place}. The folder's copy is retired. {of_backups}")
    say(f"Add its people with: ovscreen user add NAME --role ROLE --lab {shared.place}")


def _shared(place: str) -> "SharedLab":
    if not is_server_address(place):
        open_lab(place)  # one that has moved says where to
        raise RefusalError("Only a shared lab has people and roles.", "Move it to a server with ovscreen share.")
    return signed_in(place)


def _new_password(account: str) -> str:
    """Never an argument, which other users of the computer could see."""
    if given := os.environ.get(NEW_PASSWORD_VARIABLE):
        return given
    if not sys.stdin.isatty():
        raise RefusalError(
            "A new password is needed, and there is no terminal to ask at.", f"Set {NEW_PASSWORD_VARIABLE}."
        )
    return str(typer.prompt(f"New password for {account}", hide_input=True, confirmation_prompt=True, err=True))


@user.command("list")
def list_people(folder: LabFolder) -> None:
    """List each account, with its role and the name that it signs under."""
    from engine.service.sharing import people

    for member in people.list_people(_shared(folder)):
        note = "owns the database" if member.is_owner else ""
        print("\t".join([member.account, member.role, member.name, note]).rstrip())


@user.command()
def add(name: Name, folder: LabFolder, role: Annotated[RoleName, typer.Option()]) -> None:
    """Let someone in, with a new account or one that the server has already."""
    from engine.service.lab import Permission
    from engine.service.sharing import people

    lab = _shared(folder)
    lab.actor.require(Permission.PEOPLE)
    is_new = people.needs_password(lab, name)
    people.add_person(lab, name, people.Role(role), _new_password(name) if is_new else "")
    say(f"Added {name} as a {role}." + ("" if is_new else " The server had that account, which keeps its password."))


@user.command("role")
def change_role(
    name: Name,
    folder: LabFolder,
    new_role: Annotated[RoleName | None, typer.Argument(metavar="ROLE")] = None,
    role: Annotated[RoleName | None, typer.Option(help="The same, as in `user add`.")] = None,
) -> None:
    """Change someone's role."""
    from engine.service.sharing import people

    if not (chosen := new_role or role) or (new_role and role):
        raise RefusalError("Give one role.", f"Use {', '.join(people.Role)}.")
    people.change_role(_shared(folder), name, people.Role(chosen))
    say(f"{name} is now a {chosen}.")


@user.command()
def remove(name: Name, folder: LabFolder) -> None:
    """Shut someone out. What she did stays on record."""
    from engine.service.sharing import people

    say(people.remove_person(_shared(folder), name))


@user.command()
def password(
    folder: LabFolder, name: Annotated[str, typer.Argument(metavar="NAME", show_default="your own")] = ""
) -> None:
    """Change your password or, as a manager, a forgotten one."""
    from engine.service.lab import Permission
    from engine.service.sharing import people

    lab = _shared(folder)
    if (name := name or lab.actor.account) != lab.actor.account:
        lab.actor.require(Permission.PEOPLE)
    people.set_password(lab, name, _new_password(name))
    say(f"Set a new password for {name}.")


@app.command("second-person")
def second_person(
    folder: LabFolder, state: Annotated[Literal["on", "off"] | None, typer.Argument(metavar="on|off")] = None
) -> None:
    """Require a second person to authorise an amended or a Severe report, or say whether one is."""
    from engine.service.sharing.second_person import require_second_person

    lab = open_lab(folder)
    if state:
        require_second_person(lab, state == "on")
    needs = "needs a" if lab.settings().second_person else "needs no"
    say(f"An amended or a Severe report {needs} second person to authorise it.")
