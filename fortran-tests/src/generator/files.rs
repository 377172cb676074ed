//! Scenes that write a file and read it back.

use super::Scene;
use super::code::{Arg, Variable, args};
use super::communicators::Comm;
use super::datatypes::Datatype;
use super::faults::Fault;
use super::part::Part;

/// The routines' names, with `*` for `read` or `write`.
const ACCESSES: [&str; 14] = [
    "*",
    "*_at",
    "*_all",
    "*_at_all",
    "*_shared",
    "*_ordered",
    "i*",
    "i*_at",
    "i*_all",
    "i*_at_all",
    "i*_shared",
    "*_all_begin",
    "*_at_all_begin",
    "*_ordered_begin",
];

pub(super) fn scenes() -> Vec<Scene> {
    ACCESSES.map(|access| Scene::alone(move |part| part.write_and_read(access))).into()
}

struct OpenFile {
    comm: Comm,
    handle: Arg,
    datatype: Datatype,
    count: usize,
}

impl Part {
    fn write_and_read(&mut self, access: &str) {
        self.prefers_large &= !self.suffers(Fault::LargeCountFiles);
        self.completes_simply = self.suffers(Fault::RarerCompletions);
        let comm = self.intracomm();
        // A short read may fill the rest of a buffer that has gaps with anything.
        let ends_short = access == "*_at";
        let datatype = if ends_short { self.predefined() } else { self.datatype() };
        let file = OpenFile {
            comm,
            datatype,
            handle: self.fresh(Variable::File),
            count: self.rng.usize(1..6),
        };
        // The shared pointer would serve ranks in any order, so only one of them uses it.
        let users = &file.comm.members()
            [..if access.ends_with("shared") { 1 } else { file.comm.members().len() }];
        let path = Arg::Text(format!("data-{:08x}", self.rng.u32(..)));
        for (verb, rights) in [
            ("write", "MPI_MODE_CREATE + MPI_MODE_WRONLY"),
            ("read", "MPI_MODE_RDONLY + MPI_MODE_DELETE_ON_CLOSE"),
        ] {
            let args = args![file.comm.handle, path, rights, "MPI_INFO_NULL", file.handle.out()];
            self.all_call(&file.comm.members(), "File_open", args);
            for (at, &rank) in users.iter().enumerate() {
                let reads_past_end = verb == "read" && ends_short && at + 1 == users.len();
                self.access_file(
                    &file,
                    rank,
                    &access.replace('*', verb),
                    usize::from(reads_past_end),
                );
            }
            self.all_call(&file.comm.members(), "File_close", args![file.handle.out()]);
            self.barrier(&file.comm);
        }
    }

    /// Asks for `surplus` items more than the file has.
    fn access_file(&mut self, file: &OpenFile, rank: usize, name: &str, surplus: usize) {
        let bytes = file.datatype.bytes(file.count);
        let offset = Arg::long(file.comm.rank_of(rank) * bytes);
        let (count, request) = (file.count + surplus, self.requests(1));
        let buffer = self.buffer(&file.datatype, count);
        let mut args = args![file.handle];
        if name.contains("_at") {
            args.push(offset);
        } else if !name.contains("shared") && !name.contains("ordered") {
            self.call(rank, "File_seek", args![file.handle, offset, "MPI_SEEK_SET"]);
        }
        args.extend(args![buffer, Arg::count(count), file.datatype.handle]);
        let (is_nonblocking, split) = (name.starts_with('i'), name.strip_suffix("_begin"));
        if split.is_none() {
            args.push(if is_nonblocking { request.at(0) } else { self.status() });
        }
        let (sent, received) = if name.contains("write") { (bytes, 0) } else { (0, bytes) };
        self.call(rank, &format!("File_{name}"), args).moves(sent, received);
        if let Some(stem) = split {
            let args = args![file.handle, buffer, self.status()];
            self.call(rank, &format!("File_{stem}_end"), args);
        } else if is_nonblocking {
            self.complete(rank, &request);
        }
    }
}
