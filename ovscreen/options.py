"""The commands' options, as keyword arguments. docs/python.md says how their names and values are written."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from engine.cli.options import Reading

File = str | PathLike[str]
Names = str | Sequence[str]  # a list, or text with commas between them
Pairs = Mapping[str, str] | Sequence[str]  # or a list of "A=B"
Numbers = float | Sequence[float]


class ReadOptions(TypedDict, total=False):
    map: Pairs
    ignore: Names
    unit: Pairs
    sheet: str
    date_order: Literal["dmy", "mdy", "ymd"]
    decimal: Literal["point", "comma"]
    trust_dates: bool
    encoding: str
    with_: File | Sequence[File]
    answer: Pairs


class FitOptions(ReadOptions, total=False):
    transform: Literal["log", "none"]
    disease: Literal["ovarian", "pancreatic", "none"]
    seed: int
    horizon: float
    falling: Names
    chains: int
    iterations: int
    burn_in: int
    priors: File
    anchor: Literal["sample", "diagnosis"]
    longest_rise: float
    learn_onset: bool
    units: int
    dropout: float
    epochs: int
    batch: int
    search: bool
    as_published: bool
    cutoff: float | Mapping[str, float] | Sequence[str]
    coefficients: Literal["refit", "published"]
    stack: Literal["bma", "mean", "geometric", "maximum"]
    time_groups: Literal["joined", "two-layers", "three-layers"]
    features: int
    resampling: Literal["oversample", "smote", "none"]
    serial: Names


class EvaluateOptions(FitOptions, total=False):
    design: Literal["case-control", "cohort"]
    whole_population: bool
    panels: str | Sequence[Names]
    folds: int
    repeats: int
    split: float
    visits: Literal["routine", "all"]
    unmatched: bool
    specificity: Numbers
    baseline: str
    subgroups: Names
    ages: Numbers
    train_on: str
    test_on: str
    protocol: File
    referral: float
    scans: float
    incidence: float
    precision: float
    hindsight: bool
    gene_sets: File


def _listed(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [f"{name}={each}" for name, each in value.items()]
    return [value] if isinstance(value, str | PathLike | int | float) else list(value)


def _as_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    """Under the names, and in the forms, in which the command line's own classes take them."""
    forms: dict[str, Any] = {
        **dict.fromkeys(("map", "ignore", "unit", "answer", "with_"), _listed),
        **dict.fromkeys(("specificity", "ages"), lambda value: value if isinstance(value, str) else _listed(value)),
        "cutoff": lambda value: list(map(str, _listed(value))),
        "panels": lambda value: value if isinstance(value, str) else ["+".join(_listed(each)) for each in value],
        "trust_dates": lambda value: "yes" if value else None,
        "priors": Path,
        "protocol": str,
    }
    names = {"map": "mapped", "with_": "details", "horizon": "horizon_months", "cutoff": "cutoffs"}
    return {
        names.get(name, name): forms[name](value) if name in forms else value
        for name, value in given.items()
        if value is not None
    }


def check_names(function: str, given: Mapping[str, Any], known: Any) -> None:
    if strangers := given.keys() - known.__annotations__.keys():
        raise TypeError(f"{function}() got an unexpected keyword argument '{min(strangers)}'")


def _for(group: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    own = {field.name for field in fields(group)}
    return {name: value for name, value in _as_fields(given).items() if name in own}


def reading(given: Mapping[str, Any]) -> "Reading":
    from pydantic import TypeAdapter

    from engine.cli.options import Reading
    from engine.core.datafiles import explained

    with explained("The options for reading"):
        return TypeAdapter(Reading).validate_python(_for(Reading, given))


def fit_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    from engine.cli.fit_options import Fitting

    return Fitting(**_for(Fitting, given)).settings()


def evaluation_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    from engine.cli.evaluation_options import Evaluating

    return Evaluating(**_for(Evaluating, given)).settings()
