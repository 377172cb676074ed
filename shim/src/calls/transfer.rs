//! Calls that move data or that all members make: at once, or through a request.

use super::{
    Call, Forward, Handler,
    held::Held,
    release,
    request::{self, Given},
    scratch::Statuses,
    verdicts,
};
use crate::{
    checks::{self, Inspection},
    decode::{Decoder, Description, form::Form},
    mpi::{
        Unseen,
        communicators::Membership,
        requests::{self, Claim, Rare, Request, Settlement, State, Transfer},
        route::Outcome,
    },
    repair::{self, Sections},
    sys::{cold_path, settings, state},
    trace::{Movement, Numbers, Record},
};
use mpilens_bindings::{
    operation::{Mode, Operation},
    signature::Role,
};
use mpilens_format::{
    calls::{Kind, Peer, Stage, Terms},
    live::word,
};
use std::{mem::ManuallyDrop, sync::Arc};

#[derive(Default)]
pub struct Transfers {
    pub(super) transfer: Option<Transfer>,
    sending_half: Option<Movement>,
    pub(super) terms: Terms,
    /// Its number among the collective calls on its communicator, if it is one.
    ordinal: u64,
    statuses: Option<Statuses>,
    /// For a wildcard receive.
    membership: Held<Arc<Membership>>,
    /// The memory that an operation which outlasts the call may read, and may fill.
    pub(super) claims: [Held<Claim>; 2],
    sections: Held<Box<Sections>>,
    /// Whether it is described only once its success has shown its handles to be valid.
    has_unseen_handle: bool,
}

impl<F: Form> Handler<F> for Transfers {
    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        let arguments = call.arguments?;
        if arguments.has_descriptors() {
            // SAFETY: no description of this thread is in use.
            unsafe { call.context.arrays.trim() };
        }
        let decoder = call.decoder(Unseen::Leave)?;
        let Some(description) = decoder.describe() else {
            return F::IS_GENERAL.then(|| Self::unseen(call.general()));
        };
        if !checks::is_plainly_valid(&arguments, &description) {
            F::IS_GENERAL.then(|| call.general().check_arguments())?;
        }
        // The general form looks at a site's first and largest buffers, and watches first sends.
        let is_new = || checks::has_new_access(&decoder, &description);
        let posts_send = arguments.mode() == Mode::Nonblocking && description.send.is_some();
        let is_watched = || checks::is_new_sender(call.site) && description.moves_data();
        if !F::IS_GENERAL && (is_new() || posts_send && is_watched()) {
            return None;
        }
        let mut this = Self::described(call, &decoder, description, Unseen::Leave);
        let slot = call.context.recorder.slot;
        let awaited = this.transfer.map(|Transfer { movement, .. }| movement);
        slot.set_partner(awaited.map_or([0; 2], |it| [it.partner.word(), it.tag as u64]));
        if let Some(movement) = awaited {
            slot.set_arguments(movement.kind, description.amounts());
        }
        if description.is_collective() {
            slot.set(word::ORDINAL, this.ordinal);
        }
        if let Some(send) = this.sending_half {
            slot.set_other_half(call.site.id, send.partner, send.tag);
        }
        if this.transfer.is_some_and(|transfer| transfer.settlement == Settlement::InStatus) {
            this.statuses = Statuses::one(call);
        }
        Some(this)
    }

    fn forward(&mut self, call: Call, library: Forward) -> Outcome {
        match (call.arguments.filter(|_| settings::get().repair), self.sections.get()) {
            (Some(arguments), Some(sections)) => {
                let is_collective =
                    self.transfer.is_some_and(|it| it.movement.kind.is_collective());
                sections.repair(
                    &arguments,
                    (&call.context.recorder, call.site.id),
                    is_collective,
                    library,
                )
            }
            (Some(arguments), None) => repair::around_call(&arguments, library),
            (None, _) => library(),
        }
    }

    #[inline(always)]
    fn succeeded(&mut self, call: Call<F>, _: Outcome, record: &mut Record) -> Option<()> {
        let arguments = call.arguments?;
        if F::IS_GENERAL && self.has_unseen_handle {
            self.describe_unseen(call.general());
        }
        let is_split = matches!(arguments.operation(), Operation::File { split: true, .. });
        if arguments.mode() == Mode::Blocking && !is_split {
            self.record_blocking(call, Stage::Whole, 0, record)
        } else {
            self.post(call, None, record)
        }
    }

    #[inline(always)]
    fn failed(&mut self, call: Call<F>, _: i32, _: &mut Record) -> Option<()> {
        let is_collective = self.transfer?.movement.kind.is_collective();
        is_collective.then(|| take_back_collective(call.general()))?
    }

    #[inline(always)]
    fn recorded(mut self, _: Call<F>) {
        self.membership.release();
        self.claims[0].release();
        self.claims[1].release();
        self.sections.release();
    }
}

/// A call that fails on one member alone must not put it out of step.
#[cold]
fn take_back_collective(call: Call) -> Option<()> {
    call.decoder(Unseen::Leave)?.describe()?.communicator.map(|it| it.take_back_collective())
}

impl Transfers {
    /// [`Handler::before`], for the handlers that build on this one.
    #[inline(never)]
    pub(super) fn begin(call: Call) -> Option<Self> {
        Self::before(call)
    }

    /// [`Handler::succeeded`], likewise.
    #[inline(never)]
    pub(super) fn end(&mut self, call: Call, outcome: Outcome, record: &mut Record) -> Option<()> {
        self.succeeded(call, outcome, record)
    }

    /// Has the checks look at the call, and keeps what its end needs.
    #[inline(always)]
    fn described<F: Form>(
        call: Call<F>,
        decoder: &Decoder<F>,
        description: Description,
        unseen: Unseen,
    ) -> Self {
        let Description { communicator, transfer, sending_half, terms, .. } = description;
        let mut this = Self { transfer, sending_half, terms, ..Self::default() };
        if decoder.arguments.has_descriptors() {
            let diagnosis = verdicts::judge(call, decoder, &description, unseen);
            if let Some(diagnosis) = diagnosis {
                let mode = decoder.arguments.mode();
                this.sections = Held::new(Sections::of(diagnosis, description.awaits_peer(), mode));
            }
        }
        if F::IS_GENERAL {
            if checks::has_new_access(decoder, &description) {
                note_accesses(call.general());
            }
            check_buffers(
                call.general(),
                description.moves_data(),
                description.receive.is_some(),
                unseen,
            );
        }
        if description.is_collective() {
            this.ordinal = communicator.map_or(0, |it| it.begin_collective());
            checks::digest(decoder, &description, this.ordinal);
        }
        if description.awaits_peer() && transfer.is_some_and(|it| it.movement.partner.is(Peer::Any))
        {
            this.membership = Held::new(communicator.map(|it| it.membership.clone()));
        }
        let [read, filled] = checks::check_in_use(decoder, &description, &call.context.checks);
        this.claims = [Held::new(read), Held::new(filled)];
        this
    }

    /// A call with an unseen datatype may hang too, so its peer is announced if that is known.
    #[cold]
    fn unseen(call: Call) -> Self {
        call.check_arguments();
        let partner = call.decoder(Unseen::Leave).and_then(|decoder| {
            let communicator = decoder.communicator()?;
            Some(decoder.awaited(communicator).unwrap_or((communicator.partner(Peer::None), 0)))
        });
        let words = partner.map_or([0; 2], |(partner, tag)| [partner.word(), tag as u64]);
        call.context.recorder.slot.set_partner(words);
        call.context.recorder.slot.set(word::TYPES, 0);
        Self { has_unseen_handle: true, statuses: Statuses::one(call), ..Self::default() }
    }

    #[cold]
    pub(super) fn describe_unseen(&mut self, call: Call) {
        let Some(decoder) = call.decoder(Unseen::Ask).filter(|_| self.has_unseen_handle) else {
            return;
        };
        let described =
            decoder.describe().map(|it| Self::described(call, &decoder, it, Unseen::Ask));
        *self = Self { statuses: self.statuses, ..described.unwrap_or_default() };
    }

    /// Records transfers that the call has finished. `request` is their number, if they have one.
    #[inline(always)]
    pub(super) fn record_blocking<F: Form>(
        &mut self,
        call: Call<F>,
        stage: Stage,
        request: u64,
        record: &mut Record,
    ) -> Option<()> {
        let (transfer, numbers) =
            (self.transfer?, Numbers { stage, request, ordinal: self.ordinal });
        let status = self.statuses.and_then(|statuses| statuses.at(0, call));
        let movement = request::settled(transfer, status, self.membership.get().map(|it| &**it));
        if record.is_counted {
            if let Some(send) = self.sending_half {
                record.add_own(Movement { kind: Kind::Send, ..send }, self.terms, numbers);
            }
            record.add_own(movement, self.terms, numbers);
        }
        self.sections.get()?.end(&call.context.recorder, call.site.id, Some(movement.received));
        Some(())
    }

    /// Enters the request that the call has made. A matched probe has `posted` it already.
    #[inline(always)]
    pub(super) fn post<F: Form>(
        &mut self,
        call: Call<F>,
        posted: Option<u64>,
        record: &mut Record,
    ) -> Option<()> {
        let arguments = call.arguments?;
        let (handle, variable) = Given::to(&arguments)?.get(0);
        let is_persistent = arguments.mode() == Mode::Persistent;
        let sends = self.transfer.is_some_and(|it| it.movement.sent > 0)
            || self.sending_half.is_some_and(|it| it.sent > 0);
        let watches = F::IS_GENERAL && !is_persistent && sends && checks::take_turn(call.site);
        let watched = self.claims[0].get().filter(|_| watches).and_then(|it| checks::watch(it));
        let open = &mut *requests::lock();
        let entered = open.next_number(1 + u64::from(self.sending_half.is_some()));
        // Dropping it on a panic would keep it out of registers.
        let mut request = ManuallyDrop::new(Request {
            number: posted.unwrap_or(entered),
            ordinal: self.ordinal,
            state: if is_persistent { State::Inactive } else { State::Active },
            is_persistent,
            is_counted: record.is_counted,
            ..Request::new(call.site, self.transfer)
        });
        if is_persistent {
            self.record_setup(&mut request, record);
        } else if posted.is_none() {
            request::record_posting(&request, self.sending_half, self.terms, true, record);
        }
        // Where a library gives no request, there is none to finish.
        if handle == arguments.dialect.request_null {
            return None;
        }
        if !is_persistent {
            request.holding = open.buffers.open([self.claims[0].take(), self.claims[1].take()]);
        }
        let has_more =
            self.sending_half.is_some() || self.membership.get().is_some() || watched.is_some();
        if is_persistent || posted.is_some() || has_more || self.sections.get().is_some() {
            cold_path();
            request.rare = Some(Box::new(Rare {
                sending_half: self.sending_half,
                membership: self.membership.take(),
                terms: self.terms,
                claimed: [self.claims[0].take(), self.claims[1].take()],
                watched,
                sections: self.sections.take().map(|sections| sections as _),
                is_matched: posted.is_some(),
            }));
        }
        let owns_handle = is_persistent || arguments.has(Role::Requests) && request.awaits_peer();
        let key = requests::Key { variable, entered, owns_handle };
        let found = open.requests.add(handle, key, ManuallyDrop::into_inner(request))?;
        let mut entry = open.requests.entry(found);
        if entry.sharing() > release::MOST_SHARING {
            cold_path();
            release::buffers(&mut entry, &mut open.buffers, None);
        }
        Some(())
    }

    /// Making a persistent collective is a collective call itself, which moves nothing.
    #[inline(always)]
    fn record_setup(&self, request: &mut Request, record: &mut Record) {
        if let Some(transfer) = self.transfer.filter(|it| it.movement.kind.is_collective()) {
            let numbers = Numbers { stage: Stage::Whole, request: 0, ordinal: self.ordinal };
            record.add_own(transfer.movement.without_data(), self.terms, numbers);
            // Its starts are numbered apart from the other collectives, whose order they need not keep.
            request.ordinal = (self.ordinal + 1) << 32;
        }
    }
}

#[cold]
fn note_accesses(call: Call) -> Option<()> {
    let decoder = call.decoder(Unseen::Leave).filter(|_| !state::is_paused())?;
    Inspection::of(decoder, &call.context.checks).map(|it| checks::note_accesses(&it))
}

/// The checks that only the general form makes.
#[inline(always)]
fn check_buffers(call: Call, moves_data: bool, receives: bool, unseen: Unseen) {
    let is_first = call.route.symbol.binding.is_fortran()
        && !call.site.has_moved_data.get()
        && (moves_data || call.route.symbol.routine.keeps_buffer());
    // After the call, one that also receives may have overwritten what it sent.
    let searches_data =
        settings::get().check_uninitialized && (unseen == Unseen::Leave || !receives);
    let inspection = || Inspection::of(call.decoder(Unseen::Leave)?, &call.context.checks);
    if (is_first || searches_data)
        && let Some(inspection) = inspection()
    {
        if is_first {
            call.site.has_moved_data.set(true);
            checks::watch_lent_buffers(&inspection);
        }
        if searches_data {
            checks::before_each_send(&inspection);
        }
    }
}
