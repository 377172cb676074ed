//! Puts an `invalid-argument` into words.

use super::{Description, Evidence};
use crate::profile::SiteIndex;
use mpilens_format::Violation::{self, *};

pub fn describe(evidence: &Evidence) -> Option<Description> {
    let violation = Violation::from_number(evidence.number("violation")?)?;
    let (function, subject) = (evidence.function, subject(evidence));
    let (value, limit) = (evidence.number("value"), evidence.number("limit"));
    let constant = evidence.text("constant");
    let given = |what: &dyn std::fmt::Display| {
        Description::new(format!("{function} is given {what} for {subject}"))
            .label(format!("this is {what}"))
    };
    Some(match violation {
        Negative => given(&value?).note("it must not be negative").help(number_help(evidence)),
        NotPositive => given(&value?).note("it must be positive").help(number_help(evidence)),
        Rank => with_constant(given(&value?), constant)
            .note(match limit {
                Some(1) => "the only rank there is 0".to_owned(),
                Some(ranks) => format!("its ranks are 0 to {}", ranks.saturating_sub(1)),
                None => "there is no such rank".to_owned(),
            })
            .help(match evidence.argument? {
                "dest" | "source" | "target_rank" => "pass a rank of this very communicator, or MPI_PROC_NULL where there is no partner",
                _ => "pass a rank of this very communicator or group, counted from 0",
            }),
        Tag => with_constant(given(&value?), constant)
            .note(format!("tags run from 0 to MPI_TAG_UB, which is {} in this library", limit?))
            .help("keep tags within 0 to 32767, which every library allows"),
        Color => given(&value?)
            .note("a colour must not be negative")
            .help("pass MPI_UNDEFINED on the ranks that join no communicator"),
        OutOfRange => given(&value?)
            .note(format!("with the other arguments, it may be at most {} and at least 0", limit?))
            .help("count directions, coordinates and starts from 0, in Fortran too"),
        GridTooLarge => Description::new(format!("{function} is asked for a grid of {} ranks, and has {}", value?, limit?))
            .label(format!("their product is {}", value?))
            .help("let MPI_Dims_create choose the dimensions, or start more ranks"),
        GridDoesNotDivide => Description::new(format!("{function} cannot spread {} ranks over these dimensions", limit?))
            .label(format!("the product of those that are not 0 is {}", value?))
            .help("set the dimensions that it should choose to 0 before each call"),
        NullPointer => given(&"a null pointer").help("pass the address of a variable or an array"),
        NullBuffer => given(&constant.unwrap_or("a null pointer"))
            .note(format!("the call needs {} bytes there", value?))
            .help("allocate the buffer first; MPI_BOTTOM needs a datatype of absolute addresses"),
        InPlace => given(&"MPI_IN_PLACE")
            .note("it is allowed for one buffer of some collectives within a group, and in those with a root only on the root")
            .help("pass a real buffer here"),
        IgnoredStatus => given(&"MPI_STATUS_IGNORE").help("pass the status that the receive or probe filled in"),
        NullHandle => given(&constant?).note(null_note(constant?)).help("make the handle before this call, or leave the call out where it is null"),
        NotAHandle => given(&handle(value?))
            .note("that is no handle of the kind that belongs here")
            .help("see that the variable is set, and that the arguments are in the right order"),
        Freed => given(&"a freed handle")
            .note("freeing a handle sets one variable to null, and leaves its copies dangling")
            .help("free it after its last use"),
        Uncommitted => given(&"an uncommitted datatype").help("call MPI_Type_commit on it before this call"),
        Predefined => given(&"a predefined handle").help("free only the handles that the program made"),
        NoTopology => given(&"a communicator without the topology that it needs")
            .label("this has no such topology")
            .help("pass the communicator that MPI_Cart_create or a graph constructor has made"),
        Operator => given(&constant.unwrap_or("an operator that is not predefined")).note(match constant {
            Some("MPI_REPLACE") => "it is for one-sided calls only",
            Some(_) => "it is for one-sided calls that fetch only",
            None => "one-sided calls take predefined operators only",
        }),
        OperatorOnDatatype => {
            let (operator, datatype) = (constant?, evidence.text("datatype").unwrap_or("a derived datatype"));
            Description::new(format!("{function} is given {operator}, which is not defined on {datatype}"))
                .label(format!("this is {operator}"))
                .note(format!("it takes {}", operands(operator)))
                .help("pass a predefined datatype that it takes, or an operator from MPI_Op_create")
        }
        BeforeInit => Description::new(format!("{function} is called before MPI_Init"))
            .label("MPI has not started yet")
            .help("call MPI_Init first; constructors of static objects run before it"),
        AfterFinalize => Description::new(format!("{function} is called after MPI has been finalized"))
            .label("MPI has ended")
            .help("move the call before MPI_Finalize, or ask MPI_Finalized first"),
        SecondInit => Description::new(format!("{function} is called when MPI has been initialized before"))
            .label("MPI can be initialized only once")
            .help("ask MPI_Initialized first"),
    })
}

/// The call that freed the handle at fault, or made it.
pub fn origin(evidence: &Evidence) -> Option<(SiteIndex, &'static str)> {
    let was_freed = Violation::from_number(evidence.number("violation")?)? == Freed;
    Some((
        evidence.site("origin")?,
        if was_freed { "it was freed here" } else { "it was made here" },
    ))
}

/// Such as `` element 2 of `recvcounts` ``, indexed as in the program's language.
fn subject(evidence: &Evidence) -> String {
    let Some(argument) = evidence.argument else { return "an argument".to_owned() };
    let first = evidence.binding.is_fortran();
    match evidence.number("index") {
        Some(index) => format!("element {} of `{argument}`", index.saturating_add(first.into())),
        None => format!("`{argument}`"),
    }
}

fn with_constant(words: Description, constant: Option<&str>) -> Description {
    match constant {
        Some(name) => {
            words.note(format!("that is {name} in this library, which is not allowed here"))
        }
        None => words,
    }
}

fn number_help(evidence: &Evidence) -> &'static str {
    let is_address = matches!(evidence.argument, Some("size" | "target_disp"));
    if is_address && evidence.binding.is_fortran() {
        "see that it is set, and is an integer of kind MPI_ADDRESS_KIND"
    } else {
        "see that it is set, and that computing it does not overflow"
    }
}

/// Small handles are Fortran's indices, and others are addresses or bit fields.
fn handle(value: i64) -> String {
    if value < 1 << 16 { value.to_string() } else { format!("{value:#x}") }
}

fn null_note(constant: &str) -> &'static str {
    match constant {
        "MPI_COMM_NULL" => {
            "a communicator is null once it is freed, and on the ranks that are left out of it"
        }
        "MPI_REQUEST_NULL" => {
            "a request is null once it is freed, or has completed and is not persistent"
        }
        _ => "a handle is null once it is freed",
    }
}

fn operands(operator: &str) -> &'static str {
    match operator {
        "MPI_MAX" | "MPI_MIN" => "integers and reals",
        "MPI_SUM" | "MPI_PROD" => "integers, reals and complex numbers",
        "MPI_LAND" | "MPI_LOR" | "MPI_LXOR" => "logicals and C's integers",
        "MPI_BAND" | "MPI_BOR" | "MPI_BXOR" => "integers and bytes",
        _ => "pairs of a value and an index, such as MPI_DOUBLE_INT or MPI_2REAL",
    }
}
