//! Scenes of messages from one rank to another.

use super::code::{Arg, Until, Variable, args};
use super::communicators::Comm;
use super::faults::Fault;
use super::messages::Message;
use super::part::Part;
use super::requests::{COMPLETIONS, Mode};
use super::{Scene, has_mpi_4};
use crate::Mpi;

pub(super) fn scenes(mpi: Mpi) -> Vec<Scene> {
    let mut scenes = vec![Scene::new(Part::cancelled_receive), Scene::new(Part::freed_send)];
    for mode in Mode::ALL {
        for send in ["Send", "Bsend", "Ssend", "Rsend"] {
            scenes.push(Scene::new(move |part| part.send_and_receive(send, mode, None)));
        }
        scenes.push(Scene::new(move |part| part.send_and_receive("Send", mode, Some(mode))));
    }
    for probe in ["Probe", "Iprobe", "Mprobe", "Improbe"] {
        for mode in [Mode::Blocking, Mode::Nonblocking] {
            scenes.push(Scene::new(move |part| part.probed(probe, mode)));
        }
    }
    for how in COMPLETIONS {
        scenes.push(Scene::new(move |part| {
            let comm = part.any_comm();
            part.exchange(&comm, how);
        }));
    }
    for replaces in [false, true] {
        scenes.push(Scene::new(move |part| part.shift(replaces, Mode::Blocking)));
        if has_mpi_4(mpi) {
            scenes.push(Scene::new(move |part| part.shift(replaces, Mode::Nonblocking)));
        }
    }
    if has_mpi_4(mpi) {
        scenes.push(Scene::alone(Part::partitioned));
    }
    scenes
}

impl Part {
    /// Many requests at once, to any peer, to the rank itself and to `MPI_PROC_NULL`.
    pub fn exchange(&mut self, comm: &Comm, how: &str) {
        let datatype = self.datatype();
        let mut messages = vec![];
        for from in comm.members() {
            for tag in 0..self.rng.usize(1..=2) {
                let (to, count) = (self.pick(comm.peers_of(from)), self.rng.usize(..5));
                messages.push(Message {
                    comm: comm.clone(),
                    from,
                    to,
                    tag,
                    datatype: datatype.clone(),
                    count,
                });
            }
        }
        let mut posted = vec![];
        for rank in comm.members() {
            let sends: Vec<_> = messages.iter().filter(|message| message.from == rank).collect();
            let receives: Vec<_> = messages.iter().filter(|message| message.to == rank).collect();
            let requests = self.requests(1 + sends.len() + receives.len());
            let (name, buffer) = (self.pick(&["Isend", "Irecv"]), self.buffer(&datatype, 2));
            let to_nobody = args![
                buffer,
                Arg::count(2),
                datatype.handle,
                "MPI_PROC_NULL",
                0,
                comm.handle,
                requests.at(0)
            ];
            self.call(rank, name, to_nobody);
            for (at, message) in (1..).zip(&sends) {
                let args = [
                    self.outgoing(message, Mode::Nonblocking),
                    message.addressed(),
                    args![requests.at(at)],
                ];
                message.is_sent_by(self.call(rank, "Isend", args.concat()), 1);
            }
            for (at, message) in (1 + sends.len()..).zip(&receives) {
                let args = [
                    self.incoming(message, Mode::Nonblocking),
                    message.expected(),
                    args![requests.at(at)],
                ];
                message.is_received_by(self.call(rank, "Irecv", args.concat()), 1);
            }
            posted.push((rank, requests));
        }
        if self.one_in(3) {
            self.free_kept_type();
        }
        posted.iter().for_each(|(rank, requests)| self.complete_by(*rank, requests, how));
    }

    fn send_and_receive(&mut self, send: &str, sending: Mode, receiving: Option<Mode>) {
        let message = self.message();
        let is_ready = send == "Rsend";
        let receiving = receiving.unwrap_or_else(|| self.pick(&Mode::ALL[usize::from(is_ready)..]));
        let repeats = sending == Mode::Persistent && receiving == sending && !is_ready;
        let rounds = if repeats { self.rounds(sending) } else { 1 };
        let request = self.requests(1);
        let last = if receiving == Mode::Blocking { self.status() } else { request.at(0) };
        let args = [self.incoming(&message, receiving), self.with_wildcards(&message), args![last]];
        message
            .is_received_by(self.call(message.to, &receiving.name("Recv"), args.concat()), rounds);
        self.note(message.to, &last);
        for _ in 0..rounds {
            self.begin(message.to, receiving, &request);
            if is_ready {
                self.barrier(&message.comm);
            }
            self.end(message.to, receiving, &request);
        }
        self.release(message.to, receiving, &request);
        self.send(&message, send, sending, rounds);
        self.barrier(&message.comm);
    }

    fn probed(&mut self, probe: &str, mode: Mode) {
        let message = self.message();
        self.send(&message, "Send", Mode::Blocking, 1);
        let (flag, handle) = (self.fresh(Variable::Flag), self.fresh(Variable::Message).out());
        let (polls, matches) = (probe.starts_with('I'), matches!(probe, "Mprobe" | "Improbe"));
        let (mut args, status) = (self.with_wildcards(&message), self.status());
        args.extend(
            [polls.then(|| flag.out()), matches.then(|| handle.clone()), Some(status.clone())]
                .into_iter()
                .flatten(),
        );
        self.call(message.to, probe, args).until = polls.then_some(Until::True(flag));
        self.note(message.to, &status);
        let request = self.requests(1);
        let last = if mode == Mode::Blocking { self.status() } else { request.at(0) };
        let (name, which) =
            if matches { ("Mrecv", args![handle]) } else { ("Recv", message.expected()) };
        let args = [self.incoming(&message, mode), which, args![last]].concat();
        message.is_received_by(self.call(message.to, &mode.name(name), args), 1);
        self.end(message.to, mode, &request);
        self.barrier(&message.comm);
    }

    /// Each rank sends to the next, round a ring or along a line.
    fn shift(&mut self, replaces: bool, mode: Mode) {
        let is_at_risk = mode != Mode::Blocking && self.suffers(Fault::DerivedTypesInIsendrecv);
        let datatype = if is_at_risk { self.predefined() } else { self.datatype() };
        let (comm, count) = (self.intracomm(), self.rng.usize(1..6));
        let (order, is_ring, request) = (comm.members(), self.one_in(2), self.requests(1));
        let spare = usize::from(mode == Mode::Blocking || !self.suffers(Fault::StatusOfIsendrecv));
        let hop = |from: usize| {
            let (to, tag) = ((from + 1) % order.len(), 10 + from);
            let (comm, datatype) = (comm.clone(), datatype.clone());
            (is_ring || to > 0).then(|| Message {
                comm,
                from: order[from],
                to: order[to],
                tag,
                datatype,
                count,
            })
        };
        for (at, &rank) in order.iter().enumerate() {
            let (next, previous) = (hop(at), hop((at + order.len() - 1) % order.len()));
            let nobody = || args!["MPI_PROC_NULL", 0, comm.handle];
            let mut args = self.data(&datatype, count, mode);
            args.extend_from_slice(&next.as_ref().map_or_else(nobody, Message::addressed)[..2]);
            if !replaces {
                args.extend(self.data(&datatype, count + spare, mode));
            }
            args.extend(previous.as_ref().map_or_else(nobody, Message::expected));
            args.push(if mode == Mode::Blocking { self.status() } else { request.at(0) });
            let name = mode.name(if replaces { "Sendrecv_replace" } else { "Sendrecv" });
            let call = self.call(rank, &name, args);
            next.inspect(|message| message.is_sent_by(call, 1));
            previous.inspect(|message| message.is_received_by(call, 1));
            self.end(rank, mode, &request);
        }
    }

    fn cancelled_receive(&mut self) {
        let (message, request) = (Message { tag: 2000, ..self.message() }, self.requests(1));
        let args =
            [self.incoming(&message, Mode::Nonblocking), message.expected(), args![request.at(0)]];
        self.call(message.to, "Irecv", args.concat());
        self.call(message.to, "Cancel", args![request.at(0)]);
        self.complete(message.to, &request);
    }

    fn freed_send(&mut self) {
        let (message, request) = (self.message(), self.requests(1));
        let args =
            [self.outgoing(&message, Mode::Nonblocking), message.addressed(), args![request.at(0)]];
        message.is_sent_by(self.call(message.from, "Isend", args.concat()), 1);
        self.call(message.from, "Request_free", args![request.at(0)]);
        let args =
            [self.incoming(&message, Mode::Blocking), message.expected(), args![self.status()]];
        message.is_received_by(self.call(message.to, "Recv", args.concat()), 1);
        self.barrier(&message.comm);
    }

    fn partitioned(&mut self) {
        if self.suffers(Fault::Partitions) {
            return;
        }
        self.completes_simply = self.suffers(Fault::RarerCompletions);
        let (comm, partitions, each) =
            (self.intracomm(), self.rng.usize(1..=3), self.rng.usize(1..5));
        let (from, to, datatype) = (comm.members()[0], comm.members()[1], self.predefined());
        let message = Message { comm, from, to, tag: 7, datatype, count: partitions * each };
        let (request, rounds) = (self.requests(1), self.rng.usize(1..=3));
        let data = args![
            self.buffer(&message.datatype, message.count),
            partitions,
            Arg::long(each),
            message.datatype.handle
        ];
        let last = args!["MPI_INFO_NULL", request.at(0)];
        let args = [data.clone(), message.addressed(), last.clone()].concat();
        message.is_sent_by(self.call(from, "Psend_init", args), rounds);
        for _ in 0..rounds {
            self.begin(from, Mode::Persistent, &request);
            self.call(from, "Pready_range", args![0, partitions - 1, request.value(0)]);
            self.complete_by(from, &request, "Wait");
        }
        self.release(from, Mode::Persistent, &request);
        let args = [data, message.expected(), last].concat();
        message.is_received_by(self.call(to, "Precv_init", args), rounds);
        self.drive(to, Mode::Persistent, &request, rounds);
    }
}
