//! Seeded, legal calls on array sections, as the lines that `programs/sections/cases.f90` reads.

use std::fmt;

use fastrand::Rng;

use crate::section::Section;

/// `MPI_Pcontrol` opens a region for numbers from 3 on.
const FIRST_NUMBER: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    PointToPoint,
    Collective,
    OneSided,
    File,
    Local,
}

const ROUTINES: [(Family, &str); 5] = [
    (
        Family::PointToPoint,
        "Send Ssend Bsend Isend Issend Send_init Recv Recv_init Mrecv Imrecv Sendrecv Isendrecv \
         Sendrecv_replace",
    ),
    (
        Family::Collective,
        "Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw \
         Reduce Allreduce Scan Exscan Reduce_scatter Reduce_scatter_block Neighbor_allgather \
         Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw",
    ),
    (Family::OneSided, "Put Rput Get Rget Accumulate Raccumulate Get_accumulate Rget_accumulate"),
    (
        Family::File,
        "File_write File_write_at_all File_iwrite_at File_iwrite_at_all File_write_all_begin \
         File_read_at File_read_all File_iread File_iread_all File_read_at_all_begin",
    ),
    (Family::Local, "Pack Unpack Reduce_local"),
];

/// The bytes of each element type and of its parts: three integers, a real, a complex number, a
/// string and a derived type.
const ELEMENTS: [(usize, usize); 7] = [(1, 1), (2, 2), (4, 4), (8, 8), (16, 8), (5, 1), (24, 8)];
const NUMERIC_ELEMENTS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Datatype {
    Element = 1,
    Bytes,
    Parts,
    Pair,
    /// Two elements with a gap between them.
    Gapped,
    /// One element and a gap.
    Padded,
}

#[derive(Clone, Copy, PartialEq)]
enum InPlace {
    No,
    Send,
    Receive,
}

#[derive(Clone)]
pub struct Case {
    pub number: usize,
    pub family: Family,
    pub routine: String,
    element: usize,
    datatype: Datatype,
    root: usize,
    in_place: [InPlace; 2],
    user_operation: bool,
    between_groups: bool,
    /// Whether the peer, or one of two neighbours, is `MPI_PROC_NULL`.
    no_peer: bool,
    /// Whether a window is locked rather than fenced, as calls with a request need.
    passive: bool,
    /// The items in the file, which may be fewer than a read asks for.
    file_items: usize,
    sections: [Section; 2],
}

pub fn cases(seed: u64) -> impl Iterator<Item = Case> {
    let mut rng = Rng::with_seed(seed);
    (FIRST_NUMBER..).map(move |number| Case::random(&mut rng, number))
}

fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

impl Case {
    fn random(rng: &mut Rng, number: usize) -> Self {
        let (family, names) = ROUTINES[[0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4][rng.usize(..13)]];
        let names: Vec<_> = names.split(' ').collect();
        let stem = names[rng.usize(..names.len())];
        let is_collective = family == Family::Collective;
        let routine = match rng.u32(..3) {
            0 if is_collective => format!("I{}", stem.to_lowercase()),
            1 if is_collective => format!("{stem}_init"),
            _ => stem.into(),
        };
        let reduces = ["reduce", "scan"].iter().any(|part| stem.to_lowercase().contains(part));
        let user_operation = reduces && one_in(rng, 4);
        // MPICH 4's Isendrecv corrupts any derived datatype, with or without sections.
        let is_predefined = reduces && !user_operation || stem == "Isendrecv";
        let element = rng.usize(..if is_predefined { NUMERIC_ELEMENTS } else { ELEMENTS.len() });
        // Its Rget completes too soon with any datatype that has gaps.
        let may_have_gaps = !reduces && !is_predefined && stem != "Rget";
        let datatype = match rng.u32(..16) {
            0 => Datatype::Bytes,
            1 => Datatype::Parts,
            2 if !is_predefined => Datatype::Pair,
            3 if may_have_gaps => Datatype::Gapped,
            4 if may_have_gaps => Datatype::Padded,
            _ => Datatype::Element,
        };
        let root = rng.usize(..2);
        let is_plain = is_collective && !stem.starts_with("Neighbor");
        let between_groups = is_plain && !["Scan", "Exscan"].contains(&stem) && one_in(rng, 8);
        let may_stay = is_plain && !between_groups && one_in(rng, 4);
        let in_place = [0, 1].map(|rank| match stem {
            _ if !may_stay => InPlace::No,
            "Gather" | "Gatherv" | "Scatter" | "Scatterv" | "Reduce" if rank != root => InPlace::No,
            "Bcast" => InPlace::No,
            "Scatter" | "Scatterv" => InPlace::Receive,
            _ => InPlace::Send,
        });
        let no_peer = match family {
            // MPICH 4's Isendrecv crashes on MPI_PROC_NULL.
            Family::PointToPoint | Family::OneSided => stem != "Isendrecv" && one_in(rng, 15),
            // MPICH's mpi_f08 Neighbor_alltoallw fails on any Cartesian communicator.
            _ => stem.starts_with("Neighbor") && !stem.ends_with('w') && rng.bool(),
        };
        let mut case = Self {
            number,
            family,
            routine,
            element,
            datatype,
            root,
            in_place,
            user_operation,
            between_groups,
            no_peer,
            passive: stem.starts_with('R') || rng.bool(),
            file_items: 0,
            sections: [(); 2].map(|()| Section::random(rng)),
        };
        case.choose_counts(rng, stem);
        case
    }

    /// Fits the counts to the sections. Half the time one buffer is made contiguous.
    fn choose_counts(&mut self, rng: &mut Rng, stem: &str) {
        let has = |parts: &[&str]| parts.iter().any(|part| stem.to_lowercase().contains(part));
        let uses_only_send = has(&["put", "write", "accumulate"]) && !has(&["get"]);
        let uses_only_receive = has(&["bcast", "replace", "read", "get"]) && !has(&["accumulate"]);
        let blocks = match self.family {
            Family::Collective if self.between_groups => [1, 1],
            Family::Collective if has(&["reduce_scatter"]) && self.in_place[0] != InPlace::No => {
                [2, 2]
            }
            Family::Collective => [&["scatter", "alltoall"], &["gather", "alltoall"]]
                .map(|parts| if has(parts) { 2 } else { 1 }),
            _ => [1, 1],
        };
        let (element_bytes, item_extent) = (ELEMENTS[self.element].0, self.item_extent());
        let leader = if uses_only_send || uses_only_receive {
            usize::from(uses_only_receive)
        } else {
            rng.usize(..2)
        };
        if uses_only_send || uses_only_receive || rng.bool() {
            self.sections[1 - leader] = Section::whole(2 * self.sections[leader].elements() + 8);
        }
        let room = [0, 1].map(|side| self.sections[side].elements() * element_bytes / item_extent);
        let most = (room[0] / blocks[0]).min(room[1] / blocks[1]);
        let slice = self.sections[leader].slice(rng.usize(1..4)).max(1);
        let count = match rng.u32(..10) {
            _ if most == 0 || one_in(rng, 40) => 0,
            0..5 => most,
            5..8 if slice <= most => slice * rng.usize(1..=most / slice),
            _ => rng.usize(1..=most),
        };
        for (side, section) in self.sections.iter_mut().enumerate() {
            section.count = count;
            let spare = room[side] - count * blocks[side];
            let [before, between] =
                [(); 2].map(|()| if rng.bool() { 0 } else { rng.usize(..=spare / 2) });
            section.displacements = [before, before + count + between];
            if blocks[side] == 2 && rng.bool() {
                section.displacements.reverse();
            }
        }
        // ROMIO pads a short read in a datatype with gaps, with or without sections.
        let is_dense = ![Datatype::Gapped, Datatype::Padded].contains(&self.datatype);
        let ends_early = has(&["read"]) && is_dense && count > 0 && one_in(rng, 3);
        self.file_items = if ends_early { rng.usize(..count) } else { count };
        let may_be_short = self.family == Family::PointToPoint && !has(&["replace"]);
        if may_be_short && count > 2 && one_in(rng, 4) {
            self.sections[0].count = rng.usize(2..count);
        }
    }

    /// Whether Open MPI crashes or hangs on this call with contiguous arrays too.
    pub fn defeats_open_mpi(&self) -> bool {
        match &*self.routine {
            "Ialltoall" | "Allgatherv_init" => self.in_place != [InPlace::No; 2],
            // With nothing to move, the layer writes past the end of the request.
            "Alltoallw_init" => self.sections.iter().any(|section| section.count == 0),
            "File_iread" | "File_iread_all" | "File_read_at_all_begin" => self.has_short_file(),
            _ => false,
        }
    }

    /// Whether Open MPI's result depends on an argument that only another rank can see.
    pub fn depends_on_open_mpis_root(&self) -> bool {
        matches!(&*self.routine, "Gather" | "Scatter")
            && self.in_place != [InPlace::No; 2]
            && self.sections.iter().any(|section| section.count == 0)
    }

    fn has_short_file(&self) -> bool {
        self.file_items < self.sections[1].count
    }

    fn item_extent(&self) -> usize {
        let (element_bytes, part_bytes) = ELEMENTS[self.element];
        match self.datatype {
            Datatype::Element => element_bytes,
            Datatype::Bytes => 1,
            Datatype::Parts => part_bytes,
            Datatype::Pair | Datatype::Padded => 2 * element_bytes,
            Datatype::Gapped => 3 * element_bytes,
        }
    }

    /// The record that the Fortran program reads.
    pub fn line(&self) -> String {
        let Self { number, family, routine, root, .. } = self;
        let codes = [self.element + 1, self.datatype as usize, *root, self.file_items];
        let numbers = codes.into_iter().chain(self.in_place.map(|side| side as usize));
        let flags = [self.user_operation, self.between_groups, self.no_peer, self.passive];
        let mut words = vec![format!("{number} {family:?} {routine}")];
        words.extend(numbers.map(|number| number.to_string()));
        words.extend(flags.map(|flag| flag.to_string()));
        words.extend(self.sections.iter().map(Section::line));
        words.join(" ")
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { number, routine, datatype, root, .. } = self;
        let bytes = ELEMENTS[self.element].0;
        write!(f, "case {number}: {routine}, {bytes}-byte elements as {datatype:?}, root {root}")?;
        let flags = [
            (self.in_place != [InPlace::No; 2], "in place"),
            (self.user_operation, "user operation"),
            (self.between_groups, "between groups"),
            (self.no_peer, "no peer"),
            (self.has_short_file(), "short file"),
        ];
        for (_, flag) in flags.iter().filter(|(is_set, _)| *is_set) {
            write!(f, ", {flag}")?;
        }
        write!(f, "; {}; {}", self.sections[0], self.sections[1])
    }
}
