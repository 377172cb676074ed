//! Datatypes whose size and extent differ, and buffers to go with them.

use super::code::{Arg, Dialect, Variable, Width, args};
use super::part::Part;

#[derive(Clone, Debug)]
pub(super) struct Datatype {
    pub handle: Arg,
    /// The array that holds its elements.
    array: Variable,
    pub elements: usize,
    /// In elements.
    extent: usize,
}

impl Datatype {
    pub fn bytes(&self, count: usize) -> usize {
        count * self.elements * self.element_bytes()
    }

    pub fn is_predefined(&self) -> bool {
        matches!(self.handle, Arg::Name(_))
    }

    pub fn extent_bytes(&self) -> usize {
        self.extent * self.element_bytes()
    }

    fn element_bytes(&self) -> usize {
        if self.array == Variable::Ints { 4 } else { 8 }
    }
}

impl Part {
    pub fn integer(&self) -> Datatype {
        self.predefined_for(Variable::Ints)
    }

    pub fn real(&self) -> Datatype {
        self.predefined_for(Variable::Reals)
    }

    pub fn predefined(&mut self) -> Datatype {
        let array = self.pick(&[Variable::Ints, Variable::Reals]);
        self.predefined_for(array)
    }

    /// The predefined type that `datatype` is made of.
    pub fn element_of(&self, datatype: &Datatype) -> Datatype {
        self.predefined_for(datatype.array)
    }

    pub fn datatype(&mut self) -> Datatype {
        if self.one_in(3) {
            return self.predefined();
        }
        if self.one_in(3) {
            self.free_kept_type();
        }
        let datatype = self.kept_type.take().unwrap_or_else(|| self.derived());
        self.kept_type.insert(datatype).clone()
    }

    pub fn free_kept_type(&mut self) {
        if let Some(datatype) = self.kept_type.take() {
            self.all_call(&self.everyone(), "Type_free", args![datatype.handle.out()]);
        }
    }

    /// Fresh memory for `count` items: in Fortran a section, or its first element.
    pub fn buffer(&mut self, datatype: &Datatype, count: usize) -> Arg {
        let (of, length) = (datatype.array, (count * datatype.extent).max(1));
        if self.one_in(3) { Arg::Out(of, self.reserve(of, length)) } else { self.slice(of, length) }
    }

    /// As [`Part::buffer`], but perhaps strided: for a blocking send or receive that fills it.
    pub fn section(&mut self, datatype: &Datatype, count: usize) -> Arg {
        if self.dialect == Dialect::C || !datatype.is_predefined() || count == 0 || self.one_in(2) {
            return self.buffer(datatype, count);
        }
        let (of, step) = (datatype.array, self.rng.usize(2..=3));
        Arg::Slice { of, start: self.reserve(of, count * step), length: count, step }
    }

    fn predefined_for(&self, array: Variable) -> Datatype {
        let name = match (self.dialect, array) {
            (Dialect::C, Variable::Ints) => "MPI_INT",
            (Dialect::C, _) => "MPI_DOUBLE",
            (_, Variable::Ints) => "MPI_INTEGER",
            _ => "MPI_DOUBLE_PRECISION",
        };
        Datatype { handle: name.into(), array, elements: 1, extent: 1 }
    }

    fn derived(&mut self) -> Datatype {
        let element = self.predefined();
        let mut datatype = self.derive(&element);
        if self.one_in(3) {
            let inner = datatype;
            datatype = self.derive(&inner);
            self.all_call(&self.everyone(), "Type_free", args![inner.handle.out()]);
        }
        self.all_call(&self.everyone(), "Type_commit", args![datatype.handle.out()]);
        datatype
    }

    fn derive(&mut self, old: &Datatype) -> Datatype {
        let (blocks, length) = (self.rng.usize(1..=3), self.rng.usize(1..=2));
        let stride = length + self.rng.usize(..=2);
        let (of, unit) = (&old.handle, old.extent_bytes());
        let starts: Vec<_> = (0..blocks).map(|block| block * stride).collect();
        let byte_starts = Arg::Numbers(Width::Long, starts.iter().map(|s| s * unit).collect());
        let lengths = Arg::ints(vec![length; blocks]);
        let gapped = (blocks * length, (blocks - 1) * stride + length);
        let (name, mut args, (items, span)) = match self.rng.u8(..8) {
            0 => ("contiguous", args![blocks, of], (blocks, blocks)),
            1 => ("vector", args![blocks, length, stride, of], gapped),
            2 => ("create_hvector", args![blocks, length, Arg::long(stride * unit), of], gapped),
            3 => ("indexed", args![blocks, lengths, Arg::ints(starts), of], gapped),
            4 => ("create_hindexed", args![blocks, lengths, byte_starts, of], gapped),
            5 => ("create_resized", args![of, Arg::long(0), Arg::long(stride * unit)], (1, stride)),
            6 => {
                let [whole, part, first] = [[3, stride], [blocks, length], [0, 0]].map(Arg::ints);
                let args = args![2, whole, part, first, "MPI_ORDER_FORTRAN", of];
                ("create_subarray", args, (blocks * length, 3 * stride))
            }
            _ => ("dup", args![of], (1, 1)),
        };
        let handle = self.fresh(Variable::Type);
        args.push(handle.out());
        self.all_call(&self.everyone(), &format!("Type_{name}"), args);
        Datatype { handle, elements: items * old.elements, extent: span * old.extent, ..*old }
    }
}
