//! Code in no particular language, with what each call should be recorded as.

use crate::Mpi;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    C,
    MpifH,
    UseMpi,
    F08,
}

impl Dialect {
    /// Those that GCC can use with this library.
    pub fn of(mpi: Mpi) -> &'static [Dialect] {
        let all = &[Dialect::C, Dialect::MpifH, Dialect::UseMpi, Dialect::F08];
        &all[..=mpi.features().fortran_bindings]
    }
}

/// The arrays that every routine declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variable {
    /// Filled at the start and digested at the end, as is `Reals`.
    Ints,
    Reals,
    /// Results that may differ from run to run.
    Scratch,
    Flag,
    Comm,
    Group,
    Type,
    Request,
    Status,
    Message,
    Window,
    File,
}

/// The types of the variables that are not plain data.
pub(super) const HANDLES: [(&str, Variable); 8] = [
    ("MPI_Comm", Variable::Comm),
    ("MPI_Group", Variable::Group),
    ("MPI_Datatype", Variable::Type),
    ("MPI_Request", Variable::Request),
    ("MPI_Status", Variable::Status),
    ("MPI_Message", Variable::Message),
    ("MPI_Win", Variable::Window),
    ("MPI_File", Variable::File),
];

impl Variable {
    pub const COUNT: usize = Variable::File as usize + 1;

    pub fn name(self) -> String {
        format!("{self:?}_").to_lowercase()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Arg {
    Name(String),
    Text(String),
    Logical(bool),
    Logicals(Vec<bool>),
    Number(Width, i64),
    Numbers(Width, Vec<usize>),
    /// An element of one of the routine's arrays.
    Element(Variable, usize),
    /// An element that C passes by address.
    Out(Variable, usize),
    /// `length` elements, `step` apart. Only Fortran has steps other than 1.
    Slice {
        of: Variable,
        start: usize,
        length: usize,
        step: usize,
    },
    /// `MPI_SOURCE` or `MPI_TAG` of a status.
    Field(usize, &'static str),
}

/// The integer type of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Width {
    Int,
    /// `Int`, or `MPI_Count` in a large-count call.
    Count,
    /// `Int`, or `MPI_Aint` in a large-count call.
    Displacement,
    /// 64 bits in every call.
    Long,
}

impl Arg {
    pub fn count(count: usize) -> Arg {
        Arg::Number(Width::Count, count as i64)
    }

    pub fn long(value: usize) -> Arg {
        Arg::Number(Width::Long, value as i64)
    }

    pub fn ints(values: impl Into<Vec<usize>>) -> Arg {
        Arg::Numbers(Width::Int, values.into())
    }

    pub fn out(&self) -> Arg {
        let &Arg::Element(variable, at) = self else { panic!("{self:?} is not a variable") };
        Arg::Out(variable, at)
    }

    fn has_large_form(&self) -> bool {
        matches!(self, Arg::Number(Width::Count, _) | Arg::Numbers(Width::Count, _))
    }
}

impl From<&str> for Arg {
    fn from(name: &str) -> Arg {
        Arg::Name(name.into())
    }
}

impl From<usize> for Arg {
    fn from(value: usize) -> Arg {
        Arg::Number(Width::Int, value as i64)
    }
}

macro_rules! args {
    ($($arg:expr),*) => { vec![$(Arg::from($arg.clone())),*] };
}
pub(super) use args;

/// The other end of a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Envelope {
    pub world_rank: usize,
    /// `None` outside point-to-point calls.
    pub tag: Option<usize>,
}

/// What ends a loop round a call.
#[derive(Clone, Debug)]
pub(super) enum Until {
    True(Arg),
    Undefined(Arg),
}

/// A call's part in a planted fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Blame {
    /// The finding may be reported at this call.
    Partner,
    /// The finding must show this call, as its own location or as a related call.
    Culprit,
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    /// Without `MPI_`.
    pub name: String,
    pub args: Vec<Arg>,
    pub is_large: bool,
    pub until: Option<Until>,
    /// How many times the call runs. The figures below are for one trip.
    pub trips: usize,
    pub sent: usize,
    pub received: usize,
    /// Destination, source, root or target.
    pub peers: Vec<Envelope>,
    pub blame: Option<Blame>,
}

impl Call {
    pub fn new(name: &str, args: Vec<Arg>, prefers_large: bool) -> Call {
        Call {
            name: name.into(),
            is_large: prefers_large && args.iter().any(Arg::has_large_form),
            args,
            until: None,
            trips: 1,
            sent: 0,
            received: 0,
            peers: vec![],
            blame: None,
        }
    }

    pub fn function(&self) -> String {
        format!("MPI_{}", self.name)
    }

    pub fn moves(&mut self, sent: usize, received: usize) -> &mut Call {
        (self.sent, self.received) = (sent, received);
        self
    }

    pub fn with(&mut self, world_rank: usize, tag: Option<usize>) -> &mut Call {
        self.peers.push(Envelope { world_rank, tag });
        self
    }
}

#[derive(Clone, Debug)]
pub(super) enum Statement {
    Call(Call),
    Assign(Arg, Arg),
    /// The statements up to `EndRepeat` run this many times. Repeats do not nest.
    Repeat(usize),
    EndRepeat,
    /// Ends the process with status 1.
    Exit,
    /// A call into `driver.c`, from C only.
    Helper(&'static str, Vec<Arg>),
}

/// One rank's side of a part.
#[derive(Clone, Debug)]
pub(super) struct Routine {
    pub dialect: Dialect,
    /// `None` for the routine that runs the parts.
    pub part: Option<usize>,
    pub rank: usize,
    /// Whether it runs beside others, on a communicator of its own instead of the world.
    pub is_threaded: bool,
    /// How long each array of a [`Variable`] must be.
    pub lengths: [usize; Variable::COUNT],
    pub statements: Vec<Statement>,
}

impl Routine {
    pub fn name(&self) -> String {
        let stem = self.part.map_or("main".into(), |part| format!("part{part}"));
        format!("{stem}_rank{}", self.rank)
    }

    pub fn length(&self, variable: Variable) -> usize {
        let length = |variable| self.lengths[variable as usize];
        match variable {
            Variable::Ints | Variable::Reals => {
                length(Variable::Ints).max(length(Variable::Reals)) + 1
            }
            _ => length(variable) + 1,
        }
    }
}

/// A source file, and the call on each of its lines.
pub(super) struct Listing<'a> {
    pub file: &'static str,
    pub lines: Vec<(String, Option<(&'a Routine, &'a Call)>)>,
}

impl<'a> Listing<'a> {
    /// `spell` gets the dialect and line number, which identify the call in the program's poll
    /// counts.
    pub fn add_call(
        &mut self,
        routine: &'a Routine,
        call: &'a Call,
        spell: impl Fn(&str) -> String,
    ) {
        let place = format!("{}, {}", routine.dialect as u8, self.lines.len() + 1);
        self.lines.push((spell(&place), Some((routine, call))));
    }

    pub fn add(&mut self, text: impl AsRef<str>) {
        self.lines.extend(text.as_ref().lines().map(|line| (line.into(), None)));
    }

    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|(text, _)| [text, "\n"]).collect()
    }
}

pub(super) fn join<T>(items: &[T], spell: impl Fn(&T) -> String) -> String {
    items.iter().map(spell).collect::<Vec<_>>().join(", ")
}
