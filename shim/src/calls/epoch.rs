//! Calls that open, flush or close an epoch of a window.

use super::{Call, Counted, Forward, Handler, Transfers, held::Held, release};
use crate::{
    checks::{Fetched, Step, windows},
    decode::Arguments,
    mpi::{
        HandleKind, Unseen, communicators::Communicator, groups::Group, requests, route::Outcome,
    },
    trace::{Movement, Numbers, Record},
};
use mpilens_bindings::window::EpochCall::{self, *};
use mpilens_format::{
    CommunicatorId,
    calls::{Kind, Partner, Peer, Stage, Terms},
};

/// The members of a group for which a record makes room.
const MAX_RESERVED: u32 = 1 << 12;

pub struct Epoch {
    /// A fence is collective.
    together: Option<Transfers>,
    /// `None` for a window that is not known.
    step: Option<(CommunicatorId, Step)>,
    is_exclusive: bool,
    /// The watched gets that the call completes.
    fetched: Held<Vec<Fetched>>,
    /// The targets of the epoch that a complete ends.
    group: Held<Vec<u32>>,
}

impl Handler for Epoch {
    const MAY_POLL: bool = true;

    fn before(call: Call) -> Option<Self> {
        let (arguments, kind) = (call.arguments?, call.route.epoch_call?);
        let together = if kind == Fence { Some(Transfers::begin(call)?) } else { None };
        if together.is_none() {
            Counted::before(call);
        }
        let window = call.decoder(Unseen::Leave)?.communicator();
        let step = window.and_then(|it| Some((it.id, step(call, &arguments, kind, it)?)));
        let exclusive = arguments.dialect.library.abi.window_constants().lock_exclusive;
        let is_exclusive = kind == Lock && arguments.integer_at(0) == Some(exclusive);
        let (mut fetched, mut group) = Default::default();
        if let Some((window, step)) = step {
            windows::before_step(&call.context.recorder, window, &step);
            fetched = Held::new(release_buffers(call, window, &step));
            if kind == Complete {
                group = Held::new(windows::with(window, |it| it.epochs.targets()).flatten());
            }
        }
        Some(Self { together, step, is_exclusive, fetched, group })
    }

    fn forward(&mut self, call: Call, library: Forward) -> Outcome {
        match &mut self.together {
            Some(together) => <Transfers as Handler>::forward(together, call, library),
            None => <Counted as Handler>::forward(&mut Counted, call, library),
        }
    }

    fn found_nothing(&mut self, call: Call) -> bool {
        call.says_no()
    }

    fn transfers(&self, call: Call) -> usize {
        let has_group = matches!(call.route.epoch_call, Some(Post | Complete));
        let window =
            call.decoder(Unseen::Leave).filter(|_| has_group).and_then(|it| it.communicator());
        window.map_or(2, |it| it.membership.local.size().min(MAX_RESERVED) as usize)
    }

    fn succeeded(&mut self, call: Call, outcome: Outcome, record: &mut Record) -> Option<()> {
        self.together.as_mut().and_then(|it| it.end(call, outcome, record));
        let (window, step) = self.step?;
        for get in self.fetched.take().into_iter().flatten() {
            get.look(&call.context.recorder);
        }
        let group = match step.call {
            Post | Start => group(&call.arguments?),
            _ => self.group.take(),
        };
        let mut add = |peer| {
            let partner = Partner::new(Some(window), peer);
            let movement = Movement::new(Kind::Epoch, partner, self.is_exclusive.into());
            let numbers = Numbers { stage: Stage::Whole, request: 0, ordinal: 0 };
            record.add_own(movement, Terms::default(), numbers);
        };
        match (step.call, group.as_deref()) {
            (Fence, _) => {}
            (Post | Complete, Some(peers @ [_, ..])) => {
                peers.iter().for_each(|&peer| add(Peer::Rank(peer)));
            }
            _ => add(step.target),
        }
        windows::with(window, |it| it.epochs.apply(&step, group))
    }

    fn failed(&mut self, call: Call, error: i32, record: &mut Record) -> Option<()> {
        self.together.as_mut()?.failed(call, error, record)
    }

    fn recorded(mut self, call: Call) {
        self.fetched.release();
        self.group.release();
        if let Some(together) = self.together {
            together.recorded(call);
        }
    }
}

fn step(call: Call, arguments: &Arguments, kind: EpochCall, window: &Communicator) -> Option<Step> {
    let constants = arguments.dialect.library.abi.window_constants();
    let assertions = if kind == Fence { arguments.integer_at(0)? } else { 0 };
    let target = match kind {
        Lock => window.partner_at(arguments.integer_at(1)?).peer(),
        Unlock | Flush { .. } => window.partner_at(arguments.integer_at(0)?).peer(),
        _ => Peer::None,
    };
    Some(Step {
        call: kind,
        site: call.site.id,
        target,
        asserts_no_precede: assertions & constants.mode_noprecede != 0,
        asserts_no_succeed: assertions & constants.mode_nosucceed != 0,
    })
}

/// Gives the program back the buffers of the accesses that the call completes.
fn release_buffers(call: Call, window: CommunicatorId, step: &Step) -> Option<Vec<Fetched>> {
    let target = match step.call {
        Unlock | Flush { .. } => Some(step.target.rank()?),
        Fence | UnlockAll | FlushAll { .. } | Complete => None,
        Lock | LockAll | Sync | Post | Start | Wait => return None,
    };
    let ending = Some((&call.context.recorder, step.site));
    // All under the window's lock, or another thread's flush might return before they are free.
    windows::with(window, |it| {
        let released = it.buffers.release(target, ending);
        for request in released.requests {
            let open = &mut *requests::lock();
            // If the handle is another request's by now, a fault of that one may go unseen.
            if let Some(found) = open.requests.find(request, 0, u64::MAX) {
                release::buffers(&mut open.requests.entry(found), &mut open.buffers, ending);
            }
        }
        released.gets
    })
}

/// The world ranks, in order, of the group that a post or a start has just accepted.
fn group(arguments: &Arguments) -> Option<Vec<u32>> {
    let handle = arguments.handle_at(0, HandleKind::Group, None)?.to_c(HandleKind::Group);
    let members = Group::members_of(arguments.dialect.library, handle)?;
    let mut ranks: Vec<u32> = members.iter().flatten().collect();
    ranks.sort_unstable();
    Some(ranks)
}
