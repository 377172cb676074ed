//! Probes, and the receives of the messages that some of them match.

use super::{
    Call, Forward, Handler, Transfers,
    request::{self, settled},
    scratch::Statuses,
};
use crate::{
    checks,
    decode::form::Form,
    mpi::{
        HandleKind, Unseen,
        requests::{self, Key, Request, Settlement, Transfer},
        route::Outcome,
    },
    trace::{Movement, Numbers, Record},
};
use mpilens_bindings::{operation::Mode, signature::Role};
use mpilens_format::calls::{Kind, Peer, Stage, Terms, Wildcards};

pub struct Probe(Statuses);

impl<F: Form> Handler<F> for Probe {
    const MAY_POLL: bool = true;

    #[inline(always)]
    fn before(call: Call<F>) -> Option<Self> {
        if call.is_timed && !announce(call.general()) {
            F::IS_GENERAL.then(|| call.general().check_arguments())?;
        }
        Statuses::one(call).map(Self)
    }

    #[inline(always)]
    fn found_nothing(&mut self, call: Call<F>) -> bool {
        call.says_no()
    }

    #[inline(always)]
    fn succeeded(&mut self, call: Call<F>, _: Outcome, record: &mut Record) -> Option<()> {
        record_found(call.general(), self.0, record)
    }
}

/// Returns whether the arguments are plainly valid.
#[inline(never)]
fn announce(call: Call) -> bool {
    let awaited = call.decoder(Unseen::Leave).and_then(|it| it.awaited(it.communicator()?));
    let words = awaited.map_or([0; 2], |(partner, tag)| [partner.word(), tag as u64]);
    call.context.recorder.slot.set_partner(words);
    call.arguments.zip(awaited).is_some_and(|(arguments, (partner, tag))| {
        checks::is_plain_envelope(&arguments, partner, tag, true)
    })
}

#[inline(never)]
fn record_found(call: Call, statuses: Statuses, record: &mut Record) -> Option<()> {
    let decoder = call.decoder(Unseen::Ask)?;
    let communicator = decoder.communicator()?;
    let (partner, tag) = decoder.awaited(communicator)?;
    let is_real = !partner.is(Peer::Null);
    let settlement = if is_real { Settlement::InStatus } else { Settlement::AtCompletion };
    let sought = Transfer { movement: Movement::new(Kind::Probe, partner, tag), settlement };
    let found = settled(sought, statuses.at(0, call), Some(&communicator.membership));
    record.add_own(
        found,
        Terms { wildcards: Wildcards::of(partner.is(Peer::Any), tag), ..Terms::default() },
        Numbers { stage: Stage::Whole, request: 0, ordinal: 0 },
    );

    // A matched probe takes the message's place in the order of receives.
    let handle = decoder.arguments.handle_in(Role::Message, HandleKind::Message, 0)?;
    let receive = Transfer { movement: Movement { kind: Kind::Receive, ..found }, settlement };
    let open = &mut *requests::lock();
    let (number, is_counted) = (open.next_number(1), record.is_counted);
    // It stays inactive: left unreceived, it is no leaked request.
    let message = Request { number, is_counted, ..Request::new(call.site, Some(receive)) };
    request::record_posting(&message, None, Terms::default(), true, record);
    open.requests.add(
        handle,
        Key { variable: 0, entered: number, owns_handle: is_real },
        message,
    )?;
    Some(())
}

/// Mrecv and Imrecv, whose receive a probe has posted.
pub struct Matched {
    receive: Transfers,
    /// What that probe found, and the number that it posted.
    message: Option<(Transfer, u64)>,
}

impl Handler for Matched {
    fn before(call: Call) -> Option<Self> {
        let handle = call.arguments?.handle_in(Role::Message, HandleKind::Message, 0)?;
        // The section rules ask the table about the message, so it leaves the table afterwards.
        let receive = Transfers::begin(call)?;
        let table = &mut requests::lock().requests;
        let message = table.find(handle, 0, u64::MAX).map(|found| {
            let Request { transfer, number, .. } = *table.get(found);
            table.entry(found).remove();
            (transfer, number)
        });
        Some(Self { receive, message })
    }

    fn forward(&mut self, call: Call, library: Forward) -> Outcome {
        <Transfers as Handler>::forward(&mut self.receive, call, library)
    }

    fn succeeded(&mut self, call: Call, outcome: Outcome, record: &mut Record) -> Option<()> {
        let Some((found, number)) = self.message else {
            return self.receive.end(call, outcome, record);
        };
        self.receive.describe_unseen(call);
        let Transfer { movement, settlement } = self.receive.transfer.as_mut()?;
        (movement.partner, movement.tag) = (found.movement.partner, found.movement.tag);
        *settlement = found.settlement;
        if movement.partner.is(Peer::Null) {
            *movement = movement.without_data();
            self.receive.claims[1].release();
        }
        match call.route.mode {
            Mode::Blocking => self.receive.record_blocking(call, Stage::Completed, number, record),
            _ => self.receive.post(call, Some(number), record),
        }
    }

    fn recorded(self, call: Call) {
        self.receive.recorded(call);
    }
}
