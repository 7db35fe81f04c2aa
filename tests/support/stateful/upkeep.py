"""Operations on the whole lab: its model, its protocol, backups and checks."""

from hypothesis import strategies as st
from hypothesis.stateful import (
    precondition,
    rule,
)

import resources
from engine.core.progress import silent
from engine.pathway.calls import Need
from engine.service.scoring.lab_rules import save_protocol
from engine.service.scoring.models import ModelFile, activate
from engine.service.scoring.scorer import STARTER
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import restore
from engine.triage.rules import known_protocols
from support.stateful.invariants import CheckedLab
from support.stateful.lab import CALLS, WOMEN, done

MODELS = (STARTER, resources.ROOT / "selftest" / "published-parameters.json")
URGENT = "SELECT patient_id FROM worklist WHERE is_urgent"


class UpkeepOperations(CheckedLab):
    @rule(
        model=st.sampled_from([None, *MODELS]),
        elevated=st.sampled_from([100, 500, 1500]),
        critical=st.sampled_from([100, 200]),
    )
    def change_the_model_or_protocol(self, model, elevated, critical):
        with self.operation("model" if model else "protocol"):
            if model:
                activate(self.lab, ModelFile.load(model))
            else:
                protocol = known_protocols()["ukctocs"].model_dump(mode="json", exclude_unset=True)
                protocol["elevated"]["one_in"] = elevated
                save_protocol(self.lab, protocol | {"critical": {"ca125": critical}})

    @precondition(lambda self: self.since_backup_or_restore >= 4)
    @rule()
    def back_up_or_restore(self):
        self.since_backup_or_restore = 0
        path = self.folder / "lab.ovbackup"
        if self.backed_up is None:
            with self.operation("backup"):
                back_up(self.lab, path, "", silent)
                self.backed_up = set(self.calls), dict(self.reports), dict(self.needs)
            return
        with self.operation("restore", answers=WOMEN):
            told, (calls, reports, needs) = [], self.backed_up
            lost = {call for call, _, _, state, *_ in self.ask(CALLS) if state != "withdrawn"} - calls
            awaited = {her: need for her, need in self.needs.items() if need >= Need.SCAN}
            urgent = {her for (her,) in self.ask(URGENT)}
            restore(self.lab, path, "", silent, told.append)
            assert len(told[0].called) == len(lost)
            assert sum(record.kind == "report" for record in told[0].records) == len(self.reports) - len(reports)
            now = dict(self.ask("SELECT patient_id, need FROM worklist"))
            assert now.keys() >= needs.keys()
            if not told[0].ids_of:  # so each goes by the ID that she had, unless the backup has it merged into another
                ids, own = self.current_ids()
                goes_by = {own[key]: ids[key] for key in own}
                assert all(now.get(goes_by.get(her), 0) >= need for her, need in awaited.items())
                assert {goes_by.get(her) for her in urgent} <= {her for (her,) in self.ask(URGENT)}
            for her, need in needs.items():
                assert now[her] >= max(need, awaited.get(her, need))
                assert now[her] == need or now[her] in awaited.values() or (urgent and now[her] == Need.ASSESSMENT)
            self.calls, self.reports, self.backed_up = calls, reports, None

    @rule()
    def check(self):
        check_lab(self.lab, silent)
        done["check"] += 1
