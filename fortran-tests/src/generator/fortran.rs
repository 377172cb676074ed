//! Spells routines in Fortran's three bindings.

use super::code::{
    Arg, Call, Dialect, HANDLES, Listing, Routine, Statement, Until, Variable, Width, join,
};

const DRIVER: &str = "\
  implicit none
  interface
    subroutine fill(ints, reals, length) bind(c)
      integer :: ints(*)
      real(8) :: reals(*)
      integer, value :: length
    end subroutine
    subroutine digest(part, ints, reals, length) bind(c)
      integer :: ints(*)
      real(8) :: reals(*)
      integer, value :: part, length
    end subroutine
    subroutine polled(dialect, line, times) bind(c)
      integer, value :: dialect, line, times
    end subroutine
    integer function lent_to_fortran(part) bind(c)
      integer, value :: part
    end function
  end interface";

const DATA: [(&str, Variable); 4] = [
    ("integer, asynchronous", Variable::Ints),
    ("real(8), asynchronous", Variable::Reals),
    ("integer", Variable::Scratch),
    ("logical", Variable::Flag),
];

pub(super) fn listing<'a>(dialect: Dialect, routines: &[&'a Routine]) -> Listing<'a> {
    let (file, head) = match dialect {
        Dialect::MpifH => ("header.f90", format!("with_header\n{DRIVER}\n  include 'mpif.h'")),
        Dialect::UseMpi => ("module.f90", format!("with_module\n  use mpi\n{DRIVER}")),
        _ => ("f08.f90", format!("with_f08\n  use mpi_f08\n{DRIVER}")),
    };
    let mut listing = Listing { file, lines: vec![] };
    listing.add(format!("module {head}\ncontains"));
    routines.iter().for_each(|routine| define(routine, &mut listing));
    listing.add("end module");
    listing
}

fn define<'a>(routine: &'a Routine, listing: &mut Listing<'a>) {
    let is_f08 = routine.dialect == Dialect::F08;
    listing.add(format!(
        "subroutine {}() bind(c)\n  integer :: polls, trip, ierror(1)",
        routine.name()
    ));
    let handles = HANDLES.map(|(kind, variable)| {
        (if is_f08 { format!("type({kind})") } else { "integer".into() }, variable)
    });
    for (kind, variable) in
        DATA.map(|(kind, variable)| (kind.into(), variable)).into_iter().chain(handles)
    {
        let words = if variable == Variable::Status && !is_f08 { "MPI_STATUS_SIZE, " } else { "" };
        let last = routine.length(variable) - 1;
        listing.add(format!("  {kind}, save :: {}({words}0:{last})", variable.name()));
    }
    let part = routine.part.expect("only C runs the parts");
    let data = format!("ints_, reals_, {}", routine.length(Variable::Ints));
    let value = if is_f08 { "%MPI_VAL" } else { "" };
    listing.add(format!("  call fill({data})\n  comm_(0){value} = lent_to_fortran({part})"));
    let plain = |arg| spell(arg, is_f08, false);
    for statement in &routine.statements {
        match statement {
            Statement::Assign(to, from) => {
                listing.add(format!("  {} = {}", plain(to), plain(from)))
            }
            Statement::Call(call) => {
                listing.add_call(routine, call, |place| line(call, is_f08, place))
            }
            Statement::Repeat(trips) => listing.add(format!("  do trip = 1, {trips}")),
            Statement::EndRepeat => listing.add("  end do"),
            Statement::Exit => listing.add("  stop 1"),
            Statement::Helper(..) => unreachable!("only C runs the parts"),
        }
    }
    listing.add(format!("  call digest({part}, {data})\nend subroutine"));
}

fn line(call: &Call, is_f08: bool, place: &str) -> String {
    let args = join(&call.args, |arg| spell(arg, is_f08, call.is_large));
    // With a scalar `ierror`, gfortran gives some calls the line of their subroutine.
    let ierror = if is_f08 && call.args.len().is_multiple_of(2) { "" } else { ", ierror(1)" };
    let text = format!("call {}({args}{ierror})", call.function());
    let ends = match &call.until {
        None => return format!("  {text}"),
        Some(Until::True(flag)) => spell(flag, is_f08, false),
        Some(Until::Undefined(count)) => {
            format!("{} == MPI_UNDEFINED", spell(count, is_f08, false))
        }
    };
    format!(
        "  do polls = 1, huge(0) - 1; {text}; if ({ends}) exit; end do; call polled({place}, polls)"
    )
}

fn spell(arg: &Arg, is_f08: bool, is_large: bool) -> String {
    let kind = |width| if width == Width::Long || is_large && width != Width::Int { 8 } else { 4 };
    let logical = |value: &bool| format!(".{value}.");
    let words = |of| if of == Variable::Status && !is_f08 { ":, " } else { "" };
    match *arg {
        Arg::Name(ref name) => name.clone(),
        Arg::Text(ref text) => format!("'{text}'"),
        Arg::Logical(value) => logical(&value),
        Arg::Logicals(ref values) => format!("[{}]", join(values, logical)),
        Arg::Number(width, value) if kind(width) == 8 => format!("{value}_8"),
        Arg::Number(_, value) => value.to_string(),
        Arg::Numbers(width, ref values) => {
            let values =
                if values.is_empty() { "0".into() } else { join(values, usize::to_string) };
            format!("[integer({}) :: {values}]", kind(width))
        }
        Arg::Element(of, at) | Arg::Out(of, at) => format!("{}({}{at})", of.name(), words(of)),
        Arg::Slice { of, start, length, step } => {
            let last = (start + length * step) as i64 - 1;
            let step = if step == 1 { String::new() } else { format!(":{step}") };
            format!("{}({}{start}:{last}{step})", of.name(), words(of))
        }
        Arg::Field(status, field) if is_f08 => format!("status_({status})%{field}"),
        Arg::Field(status, field) => format!("status_({field}, {status})"),
    }
}
