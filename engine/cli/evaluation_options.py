"""The options of `evaluate`, besides those that it shares with `fit`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from engine.core.formatting import names

StudyDesign = Annotated[
    Literal["case-control", "cohort"] | None,
    typer.Option(help="cohort: everyone screened is in it, so cancers are counted.", show_default="case-control"),
]
Incidence = Annotated[
    float | None,
    typer.Option(
        metavar="X", help="Per 100,000: what a case-control study is weighted back to.", show_default="the tables'"
    ),
]
Cases = Annotated[str, typer.Option(metavar="[COLUMN=]A,B", help="Only these cases, by default by histology.")]
AS_SETTINGS = {"split": "validation_percent", "referral": "referral_percent", "scans": "scan_percent"}


@dataclass(frozen=True)
class Evaluating:
    design: StudyDesign = None
    whole_population: Annotated[bool, typer.Option("--whole-population", help="The same as --design cohort.")] = False
    methods: Annotated[str, typer.Option(metavar="A,B", show_default="changepoint,lstm,peb,mmt,cutoff")] = ""
    panels: Annotated[str, typer.Option(metavar="A,A+B", show_default="the first marker, and all")] = ""
    folds: Annotated[int, typer.Option(metavar="N")] = 5
    repeats: Annotated[int, typer.Option(metavar="N")] = 2
    split: Annotated[float | None, typer.Option(metavar="PERCENT", help="Validate once, on this share.")] = None
    visits: Annotated[Literal["routine", "all"], typer.Option(help="all counts repeats as screens.")] = "routine"
    unmatched: Annotated[bool, typer.Option("--unmatched", help="Do not match controls on length of history.")] = False
    specificity: Annotated[
        str, typer.Option(metavar="A,B", help="Per cent, beside 90, 98 and 99. The first leads the report.")
    ] = ""
    baseline: Annotated[str, typer.Option(metavar="METHOD[:PANEL]", help="Compare every other with this.")] = ""
    subgroups: Annotated[str, typer.Option(metavar="A,B", show_default="stage,histology,site")] = ""
    ages: Annotated[str, typer.Option(metavar="A,B", help="Where the groups by age start.")] = "50,60,70"
    train_on: Cases = ""
    test_on: Cases = ""
    protocol: Annotated[str, typer.Option(metavar="P", show_default="ukctocs")] = ""
    referral: Annotated[float, typer.Option(metavar="PERCENT", help="Find cut-offs that call back this share.")] = 10
    scans: Annotated[float | None, typer.Option(metavar="PERCENT", show_default="a tenth of those referred")] = None
    incidence: Incidence = None
    precision: Annotated[float, typer.Option(metavar="POINTS", help="Say how many cancers this would need.")] = 5
    hindsight: Annotated[bool, typer.Option("--hindsight", help="Panel: take the baseline as its paper does.")] = False
    gene_sets: Annotated[Path | None, typer.Option(metavar="FILE.gmt", help="Ensemble: test these for enrichment.")] = (
        None
    )

    def settings(self) -> dict[str, Any]:
        given = {AS_SETTINGS.get(name, name): value for name, value in asdict(self).items()}
        return given | {
            **{name: names(given[name]) for name in ("specificity", "subgroups", "ages")},
            "methods": names(self.methods.lower()) or None,
            "panels": [names(panel, "+") for panel in names(self.panels)],
            "gene_sets": str(self.gene_sets or ""),
        }
