//! Spells routines in C.

use super::code::{
    Arg, Call, Dialect, HANDLES, Listing, Routine, Statement, Until, Variable, Width, join,
};

const PRELUDE: &str = "\
#include <mpi.h>
#include <stdlib.h>
void fill(int *, double *, int), digest(int, const int *, const double *, int);
void polled(int, int, int);
void run_part(int, void (*)(void), MPI_Comm), start_part(int, void (*)(void), MPI_Comm);
void join_part(int);
MPI_Comm lent_to_c(int);";

const DATA: [(&str, Variable); 4] = [
    ("int", Variable::Ints),
    ("double", Variable::Reals),
    ("int", Variable::Scratch),
    ("int", Variable::Flag),
];

pub(super) fn listing<'a>(
    parts: &'a [Routine],
    mains: &'a [Routine],
    uses_threads: bool,
) -> Listing<'a> {
    let mut listing = Listing { file: "generated.c", lines: vec![] };
    listing.add(PRELUDE);
    for routine in parts.iter().chain(mains) {
        match routine.dialect {
            Dialect::C => define(routine, &mut listing),
            _ => listing.add(format!("void {}(void);", routine.name())),
        }
    }
    listing.add(format!("void (*const rank_mains[])(void) = {{{}}};", join(mains, Routine::name)));
    listing.add(format!("const int uses_threads = {};", u8::from(uses_threads)));
    listing
}

fn define<'a>(routine: &'a Routine, listing: &mut Listing<'a>) {
    listing.add(format!("void {}(void) {{\n  int polls;", routine.name()));
    for (kind, variable) in DATA.into_iter().chain(HANDLES) {
        listing.add(format!("  static {kind} {}[{}];", variable.name(), routine.length(variable)));
    }
    let data = format!("ints_, reals_, {}", routine.length(Variable::Ints));
    if let Some(part) = routine.part {
        listing.add(format!("  fill({data});\n  comm_[0] = lent_to_c({part});"));
    }
    let plain = |arg: &Arg| spell(arg, false);
    for statement in &routine.statements {
        match statement {
            Statement::Assign(to, from) => {
                listing.add(format!("  {} = {};", plain(to), plain(from)))
            }
            Statement::Repeat(trips) => {
                listing.add(format!("  for (int trip = 0; trip < {trips}; trip++) {{"))
            }
            Statement::EndRepeat => listing.add("  }"),
            Statement::Exit => listing.add("  exit(1);"),
            Statement::Helper(name, args) => {
                listing.add(format!("  {name}({});", join(args, plain)))
            }
            Statement::Call(call) => listing.add_call(routine, call, |place| line(call, place)),
        }
    }
    if let Some(part) = routine.part {
        listing.add(format!("  digest({part}, {data});"));
    }
    listing.add("}");
}

fn line(call: &Call, place: &str) -> String {
    let suffix = if call.is_large { "_c" } else { "" };
    let args = join(&call.args, |arg| spell(arg, call.is_large));
    let text = format!("{}{suffix}({args});", call.function());
    let goes_on = match &call.until {
        None => return format!("  {text}"),
        Some(Until::True(flag)) => format!("!{}", spell(flag, false)),
        Some(Until::Undefined(count)) => format!("{} != MPI_UNDEFINED", spell(count, false)),
    };
    format!("  polls = 0; do {{ polls++; {text} }} while ({goes_on}); polled({place}, polls);")
}

fn spell(arg: &Arg, is_large: bool) -> String {
    match arg {
        Arg::Name(name) => name.clone(),
        Arg::Text(text) => format!("{text:?}"),
        Arg::Logical(value) => u8::from(*value).to_string(),
        Arg::Logicals(values) => {
            format!("(int[]){{{}}}", join(values, |v| u8::from(*v).to_string()))
        }
        Arg::Number(_, value) => value.to_string(),
        Arg::Numbers(width, values) => {
            let kind = match (width, is_large) {
                (Width::Count, true) => "MPI_Count",
                (Width::Displacement, true) | (Width::Long, _) => "MPI_Aint",
                _ => "int",
            };
            format!("({kind}[{}]){{{}}}", values.len().max(1), join(values, usize::to_string))
        }
        Arg::Element(of, at) => format!("{}[{at}]", of.name()),
        Arg::Out(of, start) | Arg::Slice { of, start, .. } => format!("&{}[{start}]", of.name()),
        Arg::Field(status, field) => format!("status_[{status}].{field}"),
    }
}
