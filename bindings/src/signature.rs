//! Which word of a call holds which argument.

use crate::symbol::Binding;
use crate::table::{Kind, Parameter, Returns, Routine, Scope};

/// The part that an argument plays. One argument may play two: the `count` of a reduction is
/// both [`Role::SendCount`] and [`Role::ReceiveCount`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    SendBuffer,
    SendCount,
    SendCounts,
    SendDisplacements,
    SendType,
    SendTypes,
    ReceiveBuffer,
    ReceiveCount,
    ReceiveCounts,
    ReceiveDisplacements,
    ReceiveType,
    ReceiveTypes,
    Partitions,
    Destination,
    Source,
    SendTag,
    ReceiveTag,
    TargetDisplacement,
    TargetCount,
    TargetType,
    Root,
    Op,
    Communicator,
    Window,
    File,
    Message,
    /// The communicator, window, file or datatype that the call makes.
    Created,
    /// One request or an array of them, made by the call or given to it.
    Requests,
    RequestCount,
    Statuses,
    Flag,
    Index,
    Indices,
    OutCount,
    ErrorCode,
}

impl Role {
    pub const COUNT: usize = Self::ErrorCode as usize + 1;
}

/// The machine words of one spelling of a routine.
#[derive(Clone, Debug)]
pub struct Signature {
    positions: [Option<u8>; Role::COUNT],
    parameters: Vec<&'static Parameter>,
    words: usize,
}

impl Signature {
    pub fn new(routine: &'static Routine, binding: Binding, large_count: bool) -> Self {
        Self::without(routine, binding, large_count, None)
    }

    /// The signature in a library that leaves out the parameter named `missing`.
    pub fn without(
        routine: &'static Routine,
        binding: Binding,
        large_count: bool,
        missing: Option<&str>,
    ) -> Self {
        let is_passed = |parameter: &&Parameter| match parameter.scope {
            Scope::Everywhere => Some(parameter.name) != missing,
            Scope::InC => binding == Binding::C,
            Scope::InLargeCount => large_count,
        };
        let parameters: Vec<_> = routine.parameters.iter().filter(is_passed).collect();
        let mut positions = [None; Role::COUNT];
        for (position, parameter) in (0..).zip(&parameters) {
            for &role in roles(parameter) {
                // `result_addr` comes after `origin_addr`, and replaces it in the receive roles.
                let takes_over = parameter.name.starts_with("result_");
                if takes_over || positions[role as usize].is_none() {
                    positions[role as usize] = Some(position);
                }
            }
        }
        let mut words = parameters.len();
        if binding.is_fortran() {
            if routine.returns == Returns::ErrorCode {
                positions[Role::ErrorCode as usize] = Some(words as u8);
                words += 1;
            }
            words += parameters.iter().filter(|parameter| parameter.kind == Kind::Text).count();
        }
        Self { positions, parameters, words }
    }

    #[inline]
    pub fn position(&self, role: Role) -> Option<usize> {
        self.positions[role as usize].map(usize::from)
    }

    /// The standard's name for the argument in `role`, such as `sendbuf`.
    pub fn name(&self, role: Role) -> Option<&'static str> {
        self.parameters.get(self.position(role)?).map(|parameter| parameter.name)
    }

    /// The arguments in order, without `ierror` and hidden string lengths.
    pub fn parameters(&self) -> &[&'static Parameter] {
        &self.parameters
    }

    /// How many words the caller passes.
    #[inline]
    pub fn words(&self) -> usize {
        self.words
    }
}

fn roles(parameter: &Parameter) -> &'static [Role] {
    use Role::*;
    match (parameter.kind, parameter.name) {
        (Kind::Communicator, _) => &[Communicator],
        (Kind::Window, _) => &[Window],
        (Kind::File, _) => &[File],
        (Kind::Message | Kind::NewMessage, _) => &[Message],
        (Kind::Request | Kind::NewRequest, _) => &[Requests],
        (Kind::NewCommunicator | Kind::NewWindow | Kind::NewFile | Kind::NewDatatype, _) => {
            &[Created]
        }
        (Kind::Status, _) => &[Statuses],
        (Kind::Buffer, "buf" | "buffer" | "origin_addr") => &[SendBuffer, ReceiveBuffer],
        (_, "count") => &[SendCount, ReceiveCount, RequestCount],
        (_, "origin_count") => &[SendCount, ReceiveCount],
        (_, "datatype" | "origin_datatype") => &[SendType, ReceiveType],
        (_, "displs") => &[SendDisplacements, ReceiveDisplacements],
        (_, "tag") => &[SendTag, ReceiveTag],
        (_, "target_rank") => &[Destination, Source],
        (_, "sendbuf") => &[SendBuffer],
        (_, "sendcount") => &[SendCount],
        (_, "sendcounts") => &[SendCounts],
        (_, "sdispls") => &[SendDisplacements],
        (_, "sendtype") => &[SendType],
        (_, "sendtypes") => &[SendTypes],
        (_, "recvbuf" | "result_addr") => &[ReceiveBuffer],
        (_, "recvcount" | "result_count") => &[ReceiveCount],
        (_, "recvcounts") => &[ReceiveCounts],
        (_, "rdispls") => &[ReceiveDisplacements],
        (_, "recvtype" | "result_datatype") => &[ReceiveType],
        (_, "recvtypes") => &[ReceiveTypes],
        (_, "partitions") => &[Partitions],
        (_, "dest") => &[Destination],
        (_, "source") => &[Source],
        (_, "sendtag") => &[SendTag],
        (_, "recvtag") => &[ReceiveTag],
        (_, "target_disp") => &[TargetDisplacement],
        (_, "target_count") => &[TargetCount],
        (_, "target_datatype") => &[TargetType],
        (_, "root") => &[Root],
        (_, "op") => &[Op],
        (_, "incount") => &[RequestCount],
        (_, "flag") => &[Flag],
        (_, "index") => &[Index],
        (_, "array_of_indices") => &[Indices],
        (_, "outcount") => &[OutCount],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{symbol, table::routine};

    fn signature(name: &str, binding: Binding) -> Signature {
        Signature::new(routine(name).unwrap(), binding, false)
    }

    #[test]
    fn every_spelling_fits_the_words_that_are_forwarded() {
        let longest = symbol::exported().map(|symbol| {
            Signature::new(symbol.routine, symbol.binding, symbol.large_count).words()
        });
        assert_eq!(longest.max(), Some(14));
    }

    #[test]
    fn string_lengths_follow_ierror() {
        let open = signature("MPI_File_open", Binding::Fortran);
        assert_eq!((open.position(Role::ErrorCode), open.words()), (Some(5), 7));
        assert_eq!(signature("MPI_Init", Binding::F08).position(Role::ErrorCode), Some(0));
        assert_eq!(signature("MPI_Pcontrol", Binding::Fortran).words(), 1);
    }

    #[test]
    fn a_result_buffer_is_the_receiving_side() {
        let both = signature("MPI_Get_accumulate", Binding::C);
        assert_eq!(both.name(Role::SendBuffer), Some("origin_addr"));
        assert_eq!(both.name(Role::ReceiveBuffer), Some("result_addr"));
        assert_eq!(signature("MPI_Get", Binding::C).name(Role::ReceiveBuffer), Some("origin_addr"));
    }
}
