//! Builds a block from whole records, for programs that make or rewrite runs.

use super::{Class, Encoder, Fields, Record, Template, cursor::append};
use crate::SiteId;
use std::{collections::HashMap, ops::Range};

pub struct BlockEncoder {
    bytes: Vec<u8>,
    encoder: Encoder,
    templates: HashMap<(SiteId, Class), Template>,
}

impl BlockEncoder {
    pub fn new(thread: u32) -> Self {
        let (mut bytes, mut encoder) = (Vec::new(), Encoder::default());
        append(&mut bytes, |out| encoder.begin_block(out, thread));
        Self { bytes, encoder, templates: HashMap::new() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn push(&mut self, record: Record) {
        let call = match record {
            Record::Call(call) => call,
            Record::Trip(trip) => {
                return append(&mut self.bytes, |out| self.encoder.trip(out, trip));
            }
        };
        let time = call.start..call.end;
        if let Some(polls) = call.polls {
            return append(&mut self.bytes, |out| self.encoder.polls(out, call.site, time, polls));
        }
        let mut time = Some(&time);
        if call.transfers.first().is_none_or(|transfer| transfer.site != call.site) {
            self.step(call.site, Class::BARE, time.take(), &Fields::default(), (0, 0));
        }
        for transfer in call.transfers {
            let class = Class::new(transfer.kind, transfer.stage);
            let numbers = (transfer.request, transfer.ordinal);
            self.step(transfer.site, class, time.take(), &Fields::of(transfer), numbers);
        }
    }

    fn step(
        &mut self,
        site: SiteId,
        class: Class,
        time: Option<&Range<u64>>,
        fields: &Fields,
        numbers: (u64, u64),
    ) {
        let template = self.templates.entry((site, class)).or_default();
        append(&mut self.bytes, |out| {
            if !self.encoder.is_defined(template, class) {
                self.encoder.define(out, template, site, class);
            }
            self.encoder.transfer(out, template, time, (class, fields), numbers);
        });
    }
}
