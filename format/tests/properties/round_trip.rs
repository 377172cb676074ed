use crate::content::*;
use mpilens_format::calls::{Context, Decoder};
use proptest::{collection::vec, prelude::*, sample::Index};

fn decode(mut decoder: Decoder<Vec<u8>>) -> Vec<Owned> {
    std::iter::from_fn(|| decoder.next_record().unwrap().map(Owned::from)).collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// Long enough to use up the slots for templates.
    #[test]
    fn records_come_back(records in vec(record(), 0..150)) {
        prop_assert_eq!(decode(Decoder::new(encode(7, &records)).unwrap()), records);
    }

    #[test]
    fn a_block_can_be_split_after_any_record(records in vec(record(), 1..30), at: Index) {
        let (bytes, at) = (encode(7, &records), at.index(records.len()));
        let mut decoder = Decoder::new(&bytes).unwrap();
        (0..at).for_each(|_| assert!(decoder.next_record().unwrap().is_some()));
        let rest = &bytes[decoder.position()..];
        let second = [&Context::after(&bytes[..decoder.position()]).unwrap().restate(), rest].concat();
        prop_assert_eq!(&decode(Decoder::new(second).unwrap()), &records[at..]);
    }

    #[test]
    fn a_file_comes_back_with_its_newest_totals(batches in batches()) {
        let Read { run, records, is_flagged } = read(written(&batches).last().unwrap()).unwrap();
        prop_assert!(!is_flagged);
        prop_assert_eq!(run.header, header());
        prop_assert_eq!(records, records_of(&batches));
        prop_assert!(run.definitions.sites.into_values().eq(batches.iter().map(Batch::site)));
        prop_assert_eq!(run.totals.unwrap().sites, batches.last().unwrap().totals().sites);
    }
}
