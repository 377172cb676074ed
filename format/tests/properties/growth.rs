//! A file of a later release, with fields, definitions and blocks that this one does not know.

use crate::content::*;
use minicbor::Encode;
use mpilens_format::{
    Region, SIGNATURE, Totals, VERSION,
    block::{self, Kind},
};

/// Encodes the struct `value` as a later release might: padded, with an unknown field at the end.
fn with_later_field(value: &impl Encode<()>) -> Vec<u8> {
    const FIELDS: u64 = 99;
    let original = minicbor::to_vec(value).unwrap();
    let mut decoder = minicbor::Decoder::new(&original);
    let known = decoder.array().unwrap().unwrap();
    let mut bytes = vec![0x98, FIELDS as u8];
    bytes.extend(&original[decoder.position()..]);
    bytes.extend((known + 1..FIELDS).map(|_| 0xf6));
    minicbor::encode(("later", [1.5, 2.5]), &mut bytes).unwrap();
    bytes
}

#[test]
fn what_a_later_release_adds_is_skipped() {
    let region = Region { name: "solve".into(), parent: None };
    let totals = Totals { other_threads: Some(3), ..Totals::default() };
    let later_definition = minicbor::to_vec((99, 0, ["a", "b"])).unwrap();
    let definitions = [&[0x82][..], &later_definition, &[0x83, 3, 0], &with_later_field(&region)];
    let mut later_block = block::frame(Kind::Unknown, b"anything");
    later_block[4] = 99;
    let head_checksum = crc32fast::hash(&later_block[..16]);
    later_block[16..20].copy_from_slice(&head_checksum.to_le_bytes());

    let file = [
        [&SIGNATURE, [VERSION, !VERSION].map(u32::to_le_bytes).as_flattened()].concat(),
        block::frame(Kind::Header, &with_later_field(&header())),
        later_block,
        block::frame(Kind::Definitions, &definitions.concat()),
        block::frame(Kind::Totals, &with_later_field(&totals)),
    ];
    let Read { run, is_flagged, .. } = read(&file.concat()).unwrap();
    assert!(!is_flagged);
    assert_eq!((run.header, run.totals), (header(), Some(totals)));
    assert_eq!(run.definitions.regions, [(0, region)].into());
}
