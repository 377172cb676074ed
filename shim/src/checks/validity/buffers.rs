//! Null buffers, and `MPI_IN_PLACE` where it is forbidden.

use super::{Check, Fault, handles::LOWEST_ADDRESS};
use crate::decode::Side;
use mpilens_bindings::{
    operation::{Collective, Operation},
    signature::Role,
};
use mpilens_format::Violation;

impl Check<'_> {
    pub(super) fn buffers(&self) -> Option<Fault> {
        use Operation::*;
        let operation = self.arguments.operation();
        if operation == NewWindowOrFile {
            return self.window_base();
        }
        if !matches!(
            operation,
            Send | Receive
                | SendReceive
                | MatchedReceive
                | Collective(_)
                | Neighbourhood(_)
                | OneSided(_)
                | File { .. }
        ) {
            return None;
        }
        // An empty buffer may have any address.
        let of_sides = self.decoder.describe().and_then(|description| {
            description.sides().filter(|side| side.bytes > 0).find_map(|side| self.buffer(side))
        });
        of_sides.or_else(|| self.in_place_elsewhere())
    }

    /// `MPI_IN_PLACE` for the right argument, but on an intercommunicator or a non-root rank. The
    /// count is then often 0, so the check of non-empty buffers misses it.
    fn in_place_elsewhere(&self) -> Option<Fault> {
        let Operation::Collective(collective) = self.arguments.operation() else { return None };
        let members = &self.scope?.membership;
        let is_forbidden = match self.arguments.integer(Role::Root) {
            Some(root) => root >= 0 && (members.remote.is_some() || root != members.rank as i32),
            None => members.remote.is_some(),
        };
        let role =
            if collective == Collective::Scatter { Role::ReceiveBuffer } else { Role::SendBuffer };
        (is_forbidden && collective != Collective::Broadcast && self.is_in_place(role))
            .then(|| self.buffer_fault(role, Violation::InPlace))
    }

    fn buffer(&self, side: &Side) -> Option<Fault> {
        if self.is_in_place(side.role) {
            return Some(self.buffer_fault(side.role, Violation::InPlace));
        }
        let base = side.buffer.base;
        // With `MPI_BOTTOM`, the datatype or the displacements hold the addresses.
        let datatype = side.datatype.filter(|it| it.true_lower_bound < LOWEST_ADDRESS as i64)?;
        let is_certain = datatype.name.is_some()
            && side.count.is_some()
            && self.arguments.operation() != Operation::MatchedReceive;
        let is_bottom = self.arguments.dialect.bottom.is(base);
        (base == 0 || is_bottom).then(|| {
            (self.buffer_fault(side.role, Violation::NullBuffer))
                .value(side.bytes.try_into().unwrap_or(i64::MAX))
                .constant((base != 0).then_some("MPI_BOTTOM"))
                .certain_if(is_certain)
        })
    }

    fn window_base(&self) -> Option<Fault> {
        let (item, size) = (self.named("base")?, self.number(self.named("size")?)?);
        // A window from `MPI_BOTTOM` over all memory is an old way to use absolute addresses.
        let is_null = self.arguments.base_at(item.position) == 0 && size > 0;
        is_null.then(|| {
            item.fault(Violation::NullBuffer).value(size).certain_if(size < i32::MAX.into())
        })
    }

    fn is_in_place(&self, role: Role) -> bool {
        self.arguments.base(role).is_some_and(|base| self.arguments.dialect.in_place.is(base))
    }

    fn buffer_fault(&self, role: Role, violation: Violation) -> Fault {
        Fault { argument: self.arguments.route.signature.name(role), ..Fault::new(violation) }
    }
}
