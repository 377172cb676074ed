//! Counts, sizes, ranks, tags and colours.

use super::{Check, Fault, Item};
use crate::mpi::{Handle, HandleKind, Unseen, communicators, tags};
use mpilens_bindings::{abi::UNDEFINED, signature::Role, table::Domain};
use mpilens_format::Violation;

impl Check<'_> {
    pub(super) fn number_in_domain(&self, item: Item) -> Option<Fault> {
        let domain = Some(item.parameter.domain).filter(|&domain| domain != Domain::Any)?;
        let value = self.number(item)?;
        let fault = match domain {
            Domain::NonNegative(_) if value < 0 => item.fault(Violation::Negative),
            Domain::Positive(_) if value <= 0 => item.fault(Violation::NotPositive),
            Domain::Color if value < 0 && value != UNDEFINED.into() => {
                item.fault(Violation::Color).certain_if(true)
            }
            Domain::Rank => self.rank(item, value as i32)?,
            Domain::Tag => self.tag(item, value as i32)?.certain_if(true),
            _ => return None,
        };
        Some(fault.value(value))
    }

    fn rank(&self, item: Item, rank: i32) -> Option<Fault> {
        let (constants, name) = (self.library.constants, item.parameter.name);
        let may_be_between_groups = self.scope.is_none_or(|it| it.membership.remote.is_some());
        let is_allowed_constant = match name {
            // A status may hold any source.
            "source" if !self.arguments.has(Role::Communicator) => true,
            "source" => rank == constants.any_source || rank == constants.proc_null,
            "root" => {
                may_be_between_groups && [constants.root, constants.proc_null].contains(&rank)
            }
            "dest" | "sources" | "destinations" | "ranks1" => rank == constants.proc_null,
            _ => self.arguments.has(Role::Window) && rank == constants.proc_null,
        };
        if is_allowed_constant {
            return None;
        }
        let names = [
            (constants.proc_null, "MPI_PROC_NULL"),
            (constants.any_source, "MPI_ANY_SOURCE"),
            (constants.root, "MPI_ROOT"),
            (UNDEFINED, "MPI_UNDEFINED"),
        ];
        let constant = names.into_iter().find_map(|(value, name)| (value == rank).then_some(name));
        let fault = item.fault(Violation::Rank).constant(constant);
        match self.ranks_for(item) {
            Some(ranks) => (!(0..ranks).contains(&rank.into()))
                .then(|| fault.limit(ranks).certain_if(self.routine.name == "MPI_Cart_coords")),
            None if rank < 0 => Some(fault),
            // We do not query group sizes. Only a group that spans jobs exceeds the world size.
            None => {
                let world = Handle::of_c(HandleKind::Communicator, self.library.comm_world);
                (i64::from(rank) >= self.size_of(world)?).then_some(fault)
            }
        }
    }

    /// How many ranks the argument may name.
    fn ranks_for(&self, item: Item) -> Option<i64> {
        if self.routine.name == "MPI_Type_create_darray" {
            self.number(self.named("size")?)
        } else if item.parameter.name == "remote_leader" {
            let position = self.named("peer_comm")?.position;
            self.size_of(self.arguments.handle_at(position, HandleKind::Communicator, None)?)
        } else {
            Some(self.scope?.membership.peers().size().into())
        }
    }

    fn size_of(&self, communicator: Handle) -> Option<i64> {
        let known = communicators::find(
            self.library,
            communicator,
            HandleKind::Communicator,
            Unseen::Leave,
        )?;
        Some(known.membership.peers().size().into())
    }

    fn tag(&self, item: Item, tag: i32) -> Option<Fault> {
        let is_any = tag == self.library.constants.any_tag;
        let takes_any = self.arguments.has(Role::Source) && item.parameter.name != "sendtag";
        // A status may hold any tag.
        let is_for_status = !self.arguments.has(Role::Communicator);
        if tag as u32 <= tags::upper_bound() || is_any && takes_any || is_for_status {
            return None;
        }
        let fault = item.fault(Violation::Tag).limit(tags::upper_bound().into());
        Some(fault.constant(is_any.then_some("MPI_ANY_TAG")))
    }
}
