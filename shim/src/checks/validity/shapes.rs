//! Arguments that are invalid only together: those of grids and subarrays.

use super::{Check, Fault, Item};
use mpilens_bindings::operation::Operation;
use mpilens_format::Violation;

impl Check<'_> {
    /// A communicator without the topology that the routine needs.
    pub(super) fn topology(&self) -> Option<Fault> {
        let (communicator, name) = (self.scope?, self.routine.name);
        let is_missing = match name {
            "MPI_Cart_coords" | "MPI_Cart_get" | "MPI_Cart_rank" | "MPI_Cart_shift"
            | "MPI_Cart_sub" | "MPI_Cartdim_get" => communicator.grid(self.library).is_none(),
            _ => {
                matches!(self.arguments.operation(), Operation::Neighbourhood(_))
                    && communicator.neighbours(self.library).is_none()
            }
        };
        is_missing.then(|| Some(self.named("comm")?.fault(Violation::NoTopology)))?
    }

    /// These are faults even where a library lets them pass.
    pub(super) fn shape(&self) -> Option<Fault> {
        self.misfit().map(|fault| fault.certain_if(true))
    }

    fn misfit(&self) -> Option<Fault> {
        match (self.arguments.operation(), self.routine.name) {
            (_, "MPI_Cart_create" | "MPI_Cart_map") => {
                let (dims, ranks) =
                    (self.named("dims")?, self.scope?.membership.local.size().into());
                let product = self.product(dims)?;
                (product > ranks)
                    .then(|| dims.fault(Violation::GridTooLarge).value(product).limit(ranks))
            }
            (_, "MPI_Dims_create") => {
                let (dims, ranks) = (self.named("dims")?, self.number(self.named("nnodes")?)?);
                let product = self.product(dims)?;
                (ranks % product != 0)
                    .then(|| dims.fault(Violation::GridDoesNotDivide).value(product).limit(ranks))
            }
            (_, "MPI_Cart_shift") => {
                let dimensions = self.scope?.grid(self.library)?.len() as i64;
                self.up_to(self.named("direction")?, dimensions - 1)
            }
            (_, "MPI_Cart_rank") => {
                let (coords, grid) = (self.named("coords")?, self.scope?.grid(self.library)?);
                let mut bounded = grid.iter().enumerate().filter(|(_, it)| !it.is_periodic);
                bounded
                    .find_map(|(index, it)| self.up_to(coords.at(index), i64::from(it.ranks) - 1))
            }
            (_, "MPI_Type_create_subarray") => self.subarray(),
            _ => None,
        }
    }

    /// Of the entries that are not 0.
    fn product(&self, dims: Item) -> Option<i64> {
        let mut entries = (0..self.length(dims)?).map(|index| self.number(dims.at(index)));
        entries.try_fold(1i64, |product, entry| Some(product.saturating_mul(entry?.max(1))))
    }

    fn up_to(&self, item: Item, most: i64) -> Option<Fault> {
        let value = self.number(item).filter(|value| !(0..=most).contains(value))?;
        Some(item.fault(Violation::OutOfRange).value(value).limit(most))
    }

    fn subarray(&self) -> Option<Fault> {
        let (sizes, subsizes) = (self.named("array_of_sizes")?, self.named("array_of_subsizes")?);
        let starts = self.named("array_of_starts")?;
        (0..self.length(sizes)?).find_map(|index| {
            let (size, subsize) = (self.number(sizes.at(index))?, self.number(subsizes.at(index))?);
            self.up_to(subsizes.at(index), size)
                .or_else(|| self.up_to(starts.at(index), size - subsize))
        })
    }
}
