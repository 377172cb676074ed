//! Which routines give the program a handle that it must free, and which free one.

use crate::{
    abi::{Abi, Constant},
    table::{Kind, Routine},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Communicator,
    Datatype,
    Group,
    Operator,
    Window,
    File,
    Info,
    ErrorHandler,
}

/// What a routine does to the handle in the parameter with this name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ownership {
    pub object: Object,
    pub frees: bool,
    pub parameter: &'static str,
}

impl Routine {
    /// `None` also where the result may be a predefined handle, which is never freed.
    pub fn ownership(&self) -> Option<Ownership> {
        use Object::*;
        let name = self.name.strip_prefix("MPI_").filter(|it| !it.starts_with("T_"))?;
        let last = self.parameters.last()?.name;
        let new = |kind| self.parameters.iter().find(|it| it.kind == kind).map(|it| it.name);
        let (object, frees, parameter) = match name {
            "Comm_free" | "Comm_disconnect" => (Communicator, true, last),
            "Type_free" => (Datatype, true, last),
            "Group_free" => (Group, true, last),
            "Op_free" => (Operator, true, last),
            "Win_free" => (Window, true, last),
            "File_close" => (File, true, last),
            "Info_free" => (Info, true, last),
            "Errhandler_free" => (ErrorHandler, true, last),
            "Comm_get_parent" | "File_get_view" | "Type_match_size" | "Type_get_value_index" => {
                return None;
            }
            _ if name.starts_with("Type_create_f90") => return None,
            "Op_create" => (Operator, false, last),
            "Comm_group" | "Comm_remote_group" | "Win_get_group" | "File_get_group" => {
                (Group, false, last)
            }
            _ if last == "newgroup" => (Group, false, last),
            "Info_create" | "Info_create_env" | "Info_dup" | "Session_get_pset_info" => {
                (Info, false, last)
            }
            _ if last == "info_used" => (Info, false, last),
            _ if name.ends_with("_create_errhandler") => (ErrorHandler, false, last),
            _ => [
                (Communicator, Kind::NewCommunicator),
                (Datatype, Kind::NewDatatype),
                (Window, Kind::NewWindow),
                (File, Kind::NewFile),
            ]
            .into_iter()
            .find_map(|(object, kind)| Some((object, false, new(kind)?)))?,
        };
        Some(Ownership { object, frees, parameter })
    }
}

impl Abi {
    /// `MPI_GROUP_EMPTY`, which a constructor may return and which need not be freed.
    pub fn empty_group(self) -> Constant {
        match self {
            Self::OpenMpi => Constant::Address("ompi_mpi_group_empty", 0),
            Self::Mpich => Constant::Value(0x4800_0000),
            Self::Standard => Constant::Value(0x109),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Object::*, *};
    use crate::table::routine;

    #[test]
    fn the_handle_is_found_wherever_it_stands() {
        for (name, expected) in [
            ("MPI_Comm_idup", Some((Communicator, false, "newcomm"))),
            ("MPI_Group_range_incl", Some((Group, false, "newgroup"))),
            ("MPI_File_get_info", Some((Info, false, "info_used"))),
            ("MPI_File_close", Some((File, true, "fh"))),
            ("MPI_Type_create_f90_real", None),
            ("MPI_Type_commit", None),
            ("MPI_Comm_get_errhandler", None),
        ] {
            let found = routine(name).and_then(Routine::ownership);
            assert_eq!(found.map(|it| (it.object, it.frees, it.parameter)), expected, "{name}");
        }
    }
}
