"""Prints bindings/src/table/generated.rs, the table of MPI routines.

The source is the MPI Forum's machine-readable standard (PyPI's pympistandard, MIT licence).
"""

import json
import sys
from importlib import resources
from typing import Any

Entry = dict[str, Any]

HEADER = """\
// Written by scripts/generate_table.py from the MPI Forum's pympistandard (MIT licence).
// Do not edit.

use super::{Domain::*, Kind::*, Parameter, Passing::*};
use super::{Returns, Routine, Scope::*, Width::*, forms::*};

const fn p(name: &'static str, kind: super::Kind) -> Parameter {
    Parameter { name, kind, scope: Everywhere, passing: Value, domain: Any }
}

pub(super) static ROUTINES: &[Routine] = &["""

KINDS = {
    "BUFFER": "Buffer",
    "STRING": "Text",
    "STRING_ARRAY": "Text",
    "STRING_2DARRAY": "Text",
    "DATATYPE": "Datatype",
    "COMMUNICATOR": "Communicator",
    "WINDOW": "Window",
    "FILE": "File",
    "REQUEST": "Request",
    "MESSAGE": "Message",
    "STATUS": "Status",
}
CREATED = {"Datatype", "Communicator", "Window", "File", "Request", "Message"}

# The standard's kinds of input with a domain. NNI is a non-negative integer, PI a positive one.
DOMAINS = {
    "NonNegative(Int)": "ARRAY_LENGTH ARRAY_LENGTH_NNI COMM_SIZE DEGREE NUM_DIMS PARTITION",
    "NonNegative(Count)": "POLYXFER_NUM_ELEM POLYXFER_NUM_ELEM_NNI XFER_NUM_ELEM_NNI "
    "POLYDTYPE_NUM_ELEM_NNI POLYNUM_BYTES_NNI",
    "NonNegative(Address)": "ALLOC_MEM_NUM_BYTES RMA_DISPLACEMENT_NNI WINDOW_SIZE WIN_ATTACH_SIZE",
    "Positive(Int)": "ARRAY_LENGTH_PI COMM_SIZE_PI PROCESS_GRID_SIZE",
    "Positive(Count)": "POLYDTYPE_NUM_ELEM_PI POLYRMA_DISPLACEMENT",
    "Rank": "RANK RANK_NNI",
    "Tag": "TAG",
    "Color": "COLOR",
    "Operator": "OPERATION",
    "Group": "GROUP",
}
OPAQUE = ("BUFFER", "STRING", "ARGUMENT_", "WEIGHT", "VARARGS")

# Not in MPI 5.0, but libraries still ship them: name, forms, parameters.
BEYOND_THE_STANDARD = [
    ("MPI_Address", "C | FORTRAN", "location:Buffer address"),
    ("MPI_Delete_error_class", "F08", "errorclass"),
    ("MPI_Delete_error_code", "F08", "errorcode"),
    ("MPI_Delete_error_string", "F08", "errorcode"),
    ("MPI_Errhandler_create", "C | FORTRAN", "function errhandler"),
    ("MPI_Errhandler_get", "C | FORTRAN", "comm:Communicator errhandler"),
    ("MPI_Errhandler_set", "C | FORTRAN", "comm:Communicator errhandler"),
    ("MPI_Session_set_info", "C", "session info"),
    ("MPI_Type_extent", "C | FORTRAN", "datatype:Datatype extent"),
    (
        "MPI_Type_hindexed",
        "C | FORTRAN",
        "count blocklengths displacements oldtype:Datatype newtype:NewDatatype",
    ),
    (
        "MPI_Type_hvector",
        "C | FORTRAN",
        "count blocklength stride oldtype:Datatype newtype:NewDatatype",
    ),
    ("MPI_Type_lb", "C | FORTRAN", "datatype:Datatype displacement"),
    (
        "MPI_Type_struct",
        "C | FORTRAN",
        "count blocklengths displacements types:Datatype newtype:NewDatatype",
    ),
    ("MPI_Type_ub", "C | FORTRAN", "datatype:Datatype displacement"),
]


def parameter(entry: Entry) -> str:
    kind = KINDS.get(entry["kind"], "Other")
    if kind in CREATED and entry["param_direction"] == "out" and entry["length"] is None:
        kind = f"New{kind}"
    steps = {"only": scope(entry), "by": passing(entry), "of": domain(entry)}
    details = "".join(f".{step}({value})" for step, value in steps.items() if value)
    return f'p("{entry["name"]}", {kind}){details}'


def scope(entry: Entry) -> str | None:
    if entry["large_only"]:
        return "InLargeCount"
    return "InC" if "f90_parameter" in entry["suppress"] or entry["kind"] == "VARARGS" else None


def passing(entry: Entry) -> str | None:
    direction, length = entry["param_direction"], entry["length"]
    if entry["kind"].startswith(OPAQUE) or isinstance(length, list):
        return "Opaque"
    if length is not None and direction == "out":
        return "Opaque"
    if length is not None:
        return f'Array(Some("{length}"))' if length.isidentifier() else "Array(None)"
    if direction == "out":
        return "Output"
    is_reference = direction == "inout" or entry["pointer"] or entry["kind"] == "STATUS"
    return "Reference" if is_reference else None


def domain(entry: Entry) -> str | None:
    if passing(entry) in ("Opaque", "Output"):
        return None
    if entry["name"] == "dims":
        # MPI_Dims_create fills in the zeros.
        return "Positive(Int)" if entry["param_direction"] == "in" else "NonNegative(Int)"
    return next((name for name, kinds in DOMAINS.items() if entry["kind"] in kinds.split()), None)


def parameter_beyond(word: str) -> str:
    name, _, kind = word.partition(":")
    details = {
        "count": ".of(NonNegative(Int))",
        "blocklength": ".of(NonNegative(Int))",
        "blocklengths": '.by(Array(Some("count"))).of(NonNegative(Int))',
        "displacements": '.by(Array(Some("count")))',
        "types": '.by(Array(Some("count")))',
        "newtype": ".by(Output)",
        "location": ".by(Opaque)",
    }
    return f'p("{name}", {kind or "Other"}){details.get(name, "")}'


def forms(entry: Entry) -> str:
    attributes = entry["attributes"]
    present = {
        "C": attributes["c_expressible"],
        "FORTRAN": attributes["f90_expressible"],
        "F08": attributes["f08_expressible"],
        "LARGE_COUNT": any(p["kind"].startswith("POLY") for p in entry["parameters"]),
    }
    return " | ".join(name for name, is_present in present.items() if is_present)


def returns(entry: Entry) -> str:
    if entry["return_kind"] in ("WALL_TIME", "TICK_RESOLUTION"):
        return "Double"
    has_ierror = any(p["name"] == "ierror" for p in entry["parameters"])
    # The standard's data gives the handle conversions an ierror, which they do not have.
    gives_code = has_ierror and entry["return_kind"] == "ERROR_CODE"
    return "ErrorCode" if gives_code and not entry["name"].startswith("MPI_T_") else "Word"


def row(name: str, form: str, result: str, parameters: list[str]) -> str:
    return (
        f'    Routine {{ name: "{name}", forms: {form}, returns: Returns::{result}, '
        f"parameters: &[{', '.join(parameters)}] }},"
    )


def rows(standard: dict[str, Entry]) -> list[str]:
    by_name = {}
    for entry in standard.values():
        if entry["attributes"]["callback"] or entry["attributes"]["predefined_function"]:
            continue
        parameters = [parameter(p) for p in entry["parameters"] if p["name"] != "ierror"]
        by_name[entry["name"]] = row(entry["name"], forms(entry), returns(entry), parameters)
    for name, form, words in BEYOND_THE_STANDARD:
        parameters = [parameter_beyond(word) for word in words.split()]
        by_name[name] = row(name, form, "ErrorCode", parameters)
    return [by_name[name] for name in sorted(by_name)]


def main() -> None:
    standard = json.loads((resources.files("pympistandard.data") / "apis.json").read_text())
    sys.stdout.write("\n".join([HEADER, *rows(standard), "];", ""]))


if __name__ == "__main__":
    main()
