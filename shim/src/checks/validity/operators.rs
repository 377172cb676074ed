//! Operators that do not suit the routine, or the datatype.

use super::{Check, Fault};
use crate::mpi::{
    Handle, HandleKind, Unseen, datatypes, operators,
    recipe::{Combiner, Envelope},
};
use mpilens_bindings::{
    abi::{Abi, MPICH_PAIRS, Operator, STANDARD_DATATYPES},
    operation::{OneSided, Operation},
    reduction::{self, Support},
    signature::Role,
};
use mpilens_format::Violation;

impl Check<'_> {
    pub(super) fn operator(&self) -> Option<Fault> {
        let handle = self.arguments.datatype(Role::ReceiveType, None)?;
        let item = self.named("op").filter(|&item| self.is_significant(item))?;
        let op = self.arguments.handle(Role::Op, HandleKind::Op)?;
        let operator = operators::find(op, &self.decoder.site.hints.operator);
        let fault = |violation| item.fault(violation).constant(operator.name());
        let access = if let Operation::OneSided(access) = self.arguments.operation() {
            Some(access)
        } else {
            None
        };
        let suits_routine = match operator {
            Operator::User => access.is_none(),
            Operator::Replace => access.is_some(),
            Operator::NoOp => access.is_some_and(|access| access != OneSided::Accumulate),
            _ => true,
        };
        if !suits_routine {
            // Libraries have operators of their own, and allow more in `MPI_Reduce_local`.
            let is_certain = operator != Operator::User && self.scope.is_some();
            return Some(fault(Violation::Operator).certain_if(is_certain));
        }

        let known = datatypes::find(self.library, handle, Unseen::Leave);
        let name = self.predefined_name(handle).filter(|_| operator != Operator::User);
        let is_derived = |handle| {
            Envelope::of(self.library.abi, handle)
                .is_some_and(|it| it.combiner != Combiner::Predefined)
        };
        let support = match (&name, known) {
            (Some(name), _) => reduction::support(operator, name),
            // An accumulation takes a derived datatype whose members are all alike.
            (None, Some(known))
                if operator != Operator::User && access.is_none() && is_derived(known.handle) =>
            {
                Support::Extension
            }
            _ => Support::Defined,
        };
        if let Some(known) = known.filter(|_| support != Support::Undefined) {
            known.pass_operator(operator);
        }
        let is_certain =
            support == Support::Undefined && self.arguments.count(Role::ReceiveCount) != Some(0);
        (support != Support::Defined).then(|| {
            Fault { datatype: name, ..fault(Violation::OperatorOnDatatype) }.certain_if(is_certain)
        })
    }

    fn predefined_name(&self, handle: Handle) -> Option<String> {
        let (abi, in_c) = (self.library.abi, handle.to_c(HandleKind::Datatype));
        // These handles may not have been seen yet, and querying a possibly invalid one is unsafe.
        let fixed = match abi {
            Abi::Mpich => &MPICH_PAIRS[..],
            Abi::Standard => STANDARD_DATATYPES,
            Abi::OpenMpi => &[],
        };
        if let Some((_, name)) = fixed.iter().find(|it| it.0 as usize == in_c) {
            return Some((*name).to_owned());
        }
        let known = datatypes::find(self.library, handle, Unseen::Leave)?;
        known.name.map(str::to_owned).or_else(|| {
            Envelope::of(abi, known.handle).filter(|it| it.combiner == Combiner::Predefined)?;
            datatypes::name_of(known.handle)
        })
    }
}
