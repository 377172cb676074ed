//! Scenes with one fault each. They mark the calls that its finding should show.

use super::code::{Arg, Blame, Statement, Variable, args};
use super::datatypes::Datatype;
use super::part::Part;

/// A tag that no legal scene uses.
const TAG: usize = 3000;
const LEAKED_HANDLES: usize = 300;
const WINDOW_INTEGERS: usize = 8;

/// `ranks` are all ranks, in a random order.
type Plant = fn(&mut Part, &[usize]);

/// By the name of the finding.
pub(super) const PLANTS: &[(&str, Plant)] = &[
    ("deadlock", |part, ranks| part.head_to_head(ranks, ["Recv", "Send"])),
    ("unfinished", Part::abort),
    ("missing-finalize", Part::leave),
    ("invalid-argument", Part::invalid_argument),
    ("signature-mismatch", Part::other_types),
    ("message-truncated", Part::short_receive),
    ("collective-mismatch", Part::odd_member),
    ("buffer-in-use", Part::receive_into_open_send),
    ("send-buffer-changed", Part::store_into_open_send),
    // The part that contains this scene runs in a second thread.
    ("thread-level", |part, ranks| part.culprit(ranks[0], "Barrier", args!["MPI_COMM_SELF"])),
    ("rma-epoch", Part::put_outside_epoch),
    ("rma-conflict", Part::puts_to_one_place),
    ("unreceived-message", Part::send_to_nobody),
    ("potential-deadlock", Part::rely_on_buffering),
    ("handle-leak", Part::leak),
    ("message-race", Part::race),
];

impl Part {
    fn culprit(&mut self, rank: usize, name: &str, args: Vec<Arg>) {
        self.call(rank, name, args).blame = Some(Blame::Culprit);
    }

    /// A datatype and a count small enough for any library to buffer the message.
    fn few(&mut self) -> (Datatype, usize) {
        (self.predefined(), self.rng.usize(1..9))
    }

    /// The arguments of a blocking `Send` or `Recv`.
    fn plain(
        &mut self,
        name: &str,
        (datatype, count): &(Datatype, usize),
        peer: impl Into<Arg>,
    ) -> Vec<Arg> {
        let (buffer, peer) = (self.buffer(datatype, *count), peer.into());
        let mut args = args![buffer, *count, datatype.handle, peer, TAG, self.world().handle];
        args.extend((name == "Recv").then(|| "MPI_STATUS_IGNORE".into()));
        args
    }

    fn guilty(&mut self, rank: usize, name: &str, data: &(Datatype, usize), peer: usize) {
        let args = self.plain(name, data, peer);
        self.culprit(rank, name, args);
    }

    fn innocent(&mut self, rank: usize, name: &str, data: &(Datatype, usize), peer: usize) {
        let args = self.plain(name, data, peer);
        self.call(rank, name, args);
    }

    /// Round a ring, each rank makes the two calls in the same order.
    fn head_to_head(&mut self, ranks: &[usize], [first, second]: [&str; 2]) {
        let (data, ring) = (self.few(), &ranks[..self.rng.usize(2..=ranks.len())]);
        for (at, &rank) in ring.iter().enumerate() {
            self.guilty(rank, first, &data, ring[(at + 1) % ring.len()]);
            self.innocent(rank, second, &data, ring[(at + ring.len() - 1) % ring.len()]);
        }
    }

    fn rely_on_buffering(&mut self, ranks: &[usize]) {
        if self.one_in(2) {
            return self.head_to_head(ranks, ["Send", "Recv"]);
        }
        let data = self.few();
        self.guilty(ranks[0], "Send", &data, ranks[1]);
        for &rank in ranks {
            let blame = (rank == ranks[1]).then_some(Blame::Culprit);
            self.call(rank, "Barrier", args![self.world().handle]).blame = blame;
        }
        self.innocent(ranks[1], "Recv", &data, ranks[0]);
    }

    fn abort(&mut self, ranks: &[usize]) {
        self.culprit(ranks[0], "Abort", args![self.world().handle, 3]);
    }

    fn leave(&mut self, ranks: &[usize]) {
        self.culprit(ranks[0], "Barrier", args!["MPI_COMM_SELF"]);
        self.add(ranks[0], Statement::Exit);
    }

    fn invalid_argument(&mut self, ranks: &[usize]) {
        let (data, name) = (self.few(), self.pick(&["Send", "Recv"]));
        let mut args = self.plain(name, &data, ranks[1]);
        let (place, value) = self.pick(&[
            (1, "-1".into()),
            (2, "MPI_DATATYPE_NULL".into()),
            (3, Arg::from(ranks.len())),
            (4, "-7".into()),
            (5, "MPI_COMM_NULL".into()),
        ]);
        args[place] = value;
        self.culprit(ranks[0], name, args);
    }

    fn other_types(&mut self, ranks: &[usize]) {
        let count = self.rng.usize(1..5);
        let mut ends = [(self.integer(), 2 * count), (self.real(), count)];
        self.rng.shuffle(&mut ends);
        self.guilty(ranks[0], "Send", &ends[0], ranks[1]);
        self.guilty(ranks[1], "Recv", &ends[1], ranks[0]);
    }

    fn short_receive(&mut self, ranks: &[usize]) {
        let room = self.few();
        let message = (room.0.clone(), room.1 + self.rng.usize(1..4));
        self.guilty(ranks[0], "Send", &message, ranks[1]);
        self.guilty(ranks[1], "Recv", &room, ranks[0]);
    }

    /// One member has another operator, or broadcasts less than the others expect.
    fn odd_member(&mut self, ranks: &[usize]) {
        let ((datatype, count), comm, is_reduction) =
            (self.few(), self.world().handle, self.one_in(2));
        for &rank in ranks {
            let (is_odd, handle) = (rank == ranks[0], &datatype.handle);
            let [from, into] = [(); 2].map(|()| self.buffer(&datatype, count + 1));
            let call = if is_reduction {
                let op = if is_odd { "MPI_MAX" } else { "MPI_SUM" };
                self.call(rank, "Allreduce", args![from, into, count, handle, op, comm])
            } else {
                let count = count + usize::from(!is_odd);
                self.call(rank, "Bcast", args![into, count, handle, ranks[0], comm])
            };
            call.blame = Some(if is_odd { Blame::Culprit } else { Blame::Partner });
        }
    }

    /// Has the first rank do `misuse` with the buffer of a send to the second, and then wait.
    fn during_send(
        &mut self,
        ranks: &[usize],
        data: &(Datatype, usize),
        misuse: impl FnOnce(&mut Part, Arg),
    ) {
        let (mut args, request) = (self.plain("Send", data, ranks[1]), self.requests(1));
        let buffer = args[0].clone();
        args.push(request.at(0));
        self.culprit(ranks[0], "Isend", args);
        self.innocent(ranks[1], "Recv", data, ranks[0]);
        misuse(self, buffer);
        self.complete(ranks[0], &request);
    }

    fn receive_into_open_send(&mut self, ranks: &[usize]) {
        let data = self.few();
        self.during_send(ranks, &data, |part, buffer| {
            let mut args = part.plain("Recv", &data, ranks[1]);
            args[0] = buffer;
            part.culprit(ranks[0], "Recv", args);
            part.innocent(ranks[1], "Send", &data, ranks[0]);
        });
    }

    fn store_into_open_send(&mut self, ranks: &[usize]) {
        let data = self.few();
        self.during_send(ranks, &data, |part, buffer| {
            let (Arg::Out(of, start) | Arg::Slice { of, start, .. }) = buffer else {
                panic!("{buffer:?} is not a buffer")
            };
            let element = Arg::Element(of, start + part.rng.usize(..data.1));
            part.add(ranks[0], Statement::Assign(element, "-1".into()));
        });
    }

    /// Lets `play` put one integer from any rank into the second rank's window.
    fn with_window(
        &mut self,
        ranks: &[usize],
        play: impl FnOnce(&mut Part, &Arg, &dyn Fn(&mut Part, usize)),
    ) {
        let (window, memory) =
            (self.fresh(Variable::Window), self.slice(Variable::Ints, WINDOW_INTEGERS));
        let (size, comm) = (Arg::long(4 * WINDOW_INTEGERS), self.world().handle);
        self.all_call(
            ranks,
            "Win_create",
            args![memory, size, 4, "MPI_INFO_NULL", comm, window.out()],
        );
        let (integer, place) = (self.integer(), Arg::long(self.rng.usize(..WINDOW_INTEGERS)));
        play(self, &window, &|part, origin| {
            let (buffer, handle) = (part.buffer(&integer, 1), &integer.handle);
            part.culprit(
                origin,
                "Put",
                args![buffer, 1, handle, ranks[1], place, 1, handle, window],
            );
        });
        self.all_call(ranks, "Win_free", args![window.out()]);
    }

    fn put_outside_epoch(&mut self, ranks: &[usize]) {
        self.with_window(ranks, |part, window, put| {
            if part.one_in(2) {
                part.call(ranks[0], "Win_lock_all", args![0, window]);
                part.call(ranks[0], "Win_unlock_all", args![window]);
            }
            put(part, ranks[0]);
        });
    }

    fn puts_to_one_place(&mut self, ranks: &[usize]) {
        self.with_window(ranks, |part, window, put| {
            part.all_call(ranks, "Win_fence", args![0, window]);
            for origin in [ranks[0], part.pick(ranks)] {
                put(part, origin);
            }
            part.all_call(ranks, "Win_fence", args![0, window]);
        });
    }

    fn send_to_nobody(&mut self, ranks: &[usize]) {
        let data = self.few();
        self.guilty(ranks[0], "Send", &data, ranks[1]);
    }

    fn leak(&mut self, ranks: &[usize]) {
        let (name, mut args, kind) = self.pick(&[
            ("Comm_dup", args!["MPI_COMM_SELF"], Variable::Comm),
            ("Type_contiguous", args![2, self.integer().handle], Variable::Type),
        ]);
        args.push(self.fresh(kind).out());
        self.add(ranks[0], Statement::Repeat(LEAKED_HANDLES));
        self.culprit(ranks[0], name, args);
        self.add(ranks[0], Statement::EndRepeat);
    }

    /// For three ranks.
    fn race(&mut self, ranks: &[usize]) {
        let data = self.few();
        for &sender in &ranks[1..] {
            self.guilty(sender, "Send", &data, ranks[0]);
            let args = self.plain("Recv", &data, "MPI_ANY_SOURCE");
            self.call(ranks[0], "Recv", args).blame =
                (sender == ranks[1]).then_some(Blame::Culprit);
        }
    }
}
