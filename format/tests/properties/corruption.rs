use crate::content::*;
use mpilens_format::{
    OpenError, RunWriter, SIGNATURE, VERSION,
    block::{self, Kind},
    calls::Decoder,
};
use proptest::{collection::vec, prelude::*, sample::Index};
use std::fs;
use tempfile::NamedTempFile;

const VERSION_BYTES: usize = 8;

fn header_end() -> usize {
    SIGNATURE.len() + VERSION_BYTES + block::encode(Kind::Header, &header()).len()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_cut_file_keeps_every_block_before_the_cut(batches in batches(), at: Index) {
        let bytes = written(&batches).pop().unwrap();
        let (whole, at) = (read(&bytes).unwrap().run, at.index(bytes.len()));
        let Ok(cut) = read(&bytes[..at]) else {
            prop_assert!(at < header_end());
            return Ok(());
        };
        let kept = whole.call_blocks.iter().take_while(|block| block.extent().end <= at as u64);
        prop_assert_eq!(&cut.records, &records_of(&batches[..kept.count()]));
        prop_assert!(!cut.run.is_damaged());
    }

    #[test]
    fn damage_costs_only_the_blocks_that_it_touches(
        batches in batches(),
        at: Index,
        noise in vec(1..=u8::MAX, 1..40),
    ) {
        let mut bytes = written(&batches).pop().unwrap();
        let whole = read(&bytes).unwrap().run;
        // Most of a file is reserved for totals, so corrupt bytes near the calls.
        let near = at.get(&whole.call_blocks).extent();
        let start = (near.start as usize + at.index(997) % (near.count() + 80)).saturating_sub(40);
        let start = start.max(header_end());
        bytes.iter_mut().skip(start).zip(&noise).for_each(|(byte, noise)| *byte ^= noise);

        let corrupted = read(&bytes).unwrap();
        let spared = whole.call_blocks.iter().zip(&batches).filter(|(block, _)| {
            block.extent().end <= start as u64 || block.extent().start >= (start + noise.len()) as u64
        });
        prop_assert_eq!(&corrupted.records, &records_of(spared.map(|(_, batch)| batch)));
        let lost = corrupted.records != records_of(&batches) || corrupted.run.definitions != whole.definitions;
        prop_assert!(corrupted.is_flagged || !lost);
        if let Some(totals) = corrupted.run.totals {
            prop_assert_eq!(totals.sites, batches[totals.sequence as usize].totals().sites);
        }
    }

    #[test]
    fn a_damaged_header_is_refused(batches in batches(), at: Index, noise in 1..=u8::MAX) {
        let mut bytes = written(&batches).pop().unwrap();
        bytes[at.index(header_end())] ^= noise;
        prop_assert!(matches!(read(&bytes), Err(OpenError::Foreign | OpenError::HeaderDamaged)));
    }

    /// A valid checksum does not protect against a block that was written wrongly.
    #[test]
    fn any_bytes_decode_without_a_panic(
        records in vec(record(), 1..20),
        changes in vec(any::<(Index, u8)>(), 1..6),
    ) {
        let mut bytes = encode(0, &records);
        changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        let Ok(mut decoder) = Decoder::new(&bytes) else { return Ok(()) };
        let decoded = std::iter::from_fn(|| decoder.next_record().ok()?.map(Owned::from));
        prop_assert!(decoded.take(bytes.len()).count() < bytes.len());
    }
}

fn batch(counted_sites: u32) -> Batch {
    Batch { thread: 0, stack: vec![1], records: Vec::new(), counted_sites }
}

#[test]
fn a_save_that_a_kill_tore_is_no_damage() {
    let [.., before, after] = &written(&[1000, 1001, 1500].map(batch))[..] else { unreachable!() };
    let changed = before.iter().zip(after).position(|(old, new)| old != new).unwrap();
    let reached = (changed + 1).next_multiple_of(4096);
    let torn = read(&[&after[..reached], &before[reached..], &after[before.len()..]].concat());
    let Read { run, is_flagged, .. } = torn.unwrap();
    assert_eq!((run.totals.unwrap().sites.len(), is_flagged), (1001, false));
}

#[test]
fn a_broken_copy_that_no_kill_explains_is_damage() {
    let [before, after] = &written(&[3, 4].map(batch))[..] else { unreachable!() };
    let mut bytes = after.clone();
    bytes[before.iter().zip(after).rposition(|(old, new)| old != new).unwrap()] ^= 0x80;
    let Read { run, is_flagged, .. } = read(&bytes).unwrap();
    assert_eq!((run.totals.unwrap().sites.len(), is_flagged), (3, true));
}

#[test]
fn stray_bytes_in_unused_room_are_noticed_and_cost_nothing() {
    let file = NamedTempFile::new().unwrap();
    let mut writer = RunWriter::create(file.reopen().unwrap(), &header()).unwrap();
    let room = writer.length() as usize;
    writer.save_totals(&mut batch(3).totals()).unwrap();
    let whole = fs::read(file.path()).unwrap();
    assert!(!read(&whole).unwrap().is_flagged);

    for at in [room + 2000, whole.len() - 1] {
        let mut bytes = whole.clone();
        bytes[at] ^= 2;
        let Read { run, is_flagged, .. } = read(&bytes).unwrap();
        assert!(is_flagged && run.damage.is_empty(), "at {at}");
        assert_eq!(run.totals.unwrap().sites.len(), 3);
    }
}

#[test]
fn a_newer_file_names_its_version() {
    let versions = [VERSION + 1, !(VERSION + 1)].map(u32::to_le_bytes);
    let error = read(&[&SIGNATURE, versions.as_flattened()].concat()).unwrap_err();
    assert!(error.to_string().contains(&format!("format version {}", VERSION + 1)), "{error}");
}

#[test]
fn a_false_count_is_refused_without_the_memory_for_it() {
    let mut bytes = written(&[batch(1)]).remove(0);
    let endless_list = [0x9b, 0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff];
    bytes.extend(block::frame(Kind::Definitions, &endless_list));
    // The fields of the totals that come before their first list.
    let start = [0x8e, 0, 0, 0x83, 0, 0, 0, 0xf6, 0xf4];
    bytes.extend(block::frame(Kind::Totals, &[start, endless_list].concat()));
    let Read { run, .. } = read(&bytes).unwrap();
    assert_eq!((run.damage.len(), run.totals.unwrap().sites.len()), (1, 1));
}
