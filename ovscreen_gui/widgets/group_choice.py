"""The filter by risk group that every list has."""

from collections.abc import Callable

from engine.domain.records import POPULATION
from engine.pathway.worklist import Worklist
from ovscreen_gui.widgets.builders import Choice


def short_group_name(group: str) -> str:
    return "Population" if group == POPULATION else group


class GroupChoice(Choice):
    def __init__(self, chosen: Callable[[str], None]) -> None:
        super().__init__("Risk group", {}, chosen)
        self.setMinimumContentsLength(12)

    def offer_groups(self, women: Worklist) -> str:
        """Offer each risk group that has a woman in it, and give the one that is chosen."""
        chosen = self.currentData()
        self.offer({"": "Any risk group"} | {each: short_group_name(each) for each in women.risk_groups})
        self.show_value(chosen)
        self.setVisible(len(women.risk_groups) > 1)
        return str(self.currentData())
