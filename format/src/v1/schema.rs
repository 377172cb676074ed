//! The fields of version 1, in the order in which it stored them. This never changes.

use Type::*;

pub enum Type {
    Bool,
    Byte,
    /// Also an enum whose variants have no fields.
    Unsigned,
    Signed,
    Text,
    Bytes,
    Peer,
    Optional(&'static Type),
    List(&'static Type),
    Struct(&'static [Type]),
    /// The fields of each variant.
    Enum(&'static [&'static [Type]]),
}

const ID: Type = Unsigned;
const CLOCK_READING: Type = Struct(&[Unsigned, Unsigned, Unsigned]);

pub const HEADER: Type = Struct(&[
    Text,                                              // recorder
    Struct(&[Optional(&Text), Optional(&Text), Bool]), // job
    Unsigned,                                          // rank
    Unsigned,                                          // world_size
    Text,                                              // host
    Text,                                              // boot
    Unsigned,                                          // pid
    Unsigned,                                          // parent_pid
    Text,                                              // program
    Text,                                              // library
    Optional(&Unsigned),                               // abi
    Struct(&[Unsigned, Unsigned, Bool, Bool]),         // settings
    Unsigned,                                          // clock
    CLOCK_READING,                                     // started
    CLOCK_READING,                                     // initialized
]);

const MODULE: Type = Struct(&[Bytes, Bytes, Unsigned, Unsigned]);
const FRAME: Type = Struct(&[Optional(&ID), Unsigned]);
const SITE: Type = Struct(&[Text, Unsigned, Bool, Optional(&ID), List(&FRAME)]);
const DIMENSION: Type = Struct(&[Signed, Optional(&Unsigned), Signed]);
const SHAPE: Type = Struct(&[Unsigned, Unsigned, List(&DIMENSION), Bool]);
const BUFFER: Type = Struct(&[Text, Enum(&[&[], &[SHAPE], &[]])]);
const REGION: Type = Struct(&[Text, Optional(&ID)]);
const FACT: Type = Enum(&[&[Signed], &[List(&Signed)], &[Text], &[ID]]);
const FINDING: Type = Struct(&[ID, Text, Optional(&ID), Bool, List(&Struct(&[Text, FACT]))]);
const MEMBERS: Type = List(&Struct(&[Optional(&Unsigned), Signed, Unsigned]));
const COMMUNICATOR: Type = Struct(&[
    Unsigned,
    Unsigned,
    Optional(&ID),
    Unsigned,
    Optional(&ID),
    MEMBERS,
    Optional(&MEMBERS),
]);

pub const DEFINITIONS: Type = List(&Enum(&[
    &[ID, MODULE],
    &[ID, SITE],
    &[ID, BUFFER],
    &[ID, REGION],
    &[ID, FINDING],
    &[ID, COMMUNICATOR],
]));

const LATEST_CALL: Type = Struct(&[
    ID,                         // site
    Unsigned,                   // phase
    Unsigned,                   // start
    Optional(&ID),              // communicator
    Peer,                       // peer
    Signed,                     // tag
    Unsigned,                   // ordinal
    List(&Struct(&[ID, Peer])), // awaited
    Unsigned,                   // awaited_count
]);
const FLOW: Type = Struct(&[Unsigned, ID, Byte, Unsigned, Unsigned]);
const SITE_TOTALS: Type = Struct(&[ID, Unsigned, Unsigned, Unsigned, Unsigned, List(&FLOW)]);
const PEER_TOTALS: Type = Struct(&[Optional(&ID), Unsigned, Unsigned, Bool, Unsigned, Unsigned]);

pub const TOTALS: Type = Struct(&[
    Unsigned,                                           // sequence
    Unsigned,                                           // file_bytes
    CLOCK_READING,                                      // saved
    Optional(&Unsigned),                                // finalized
    Bool,                                               // exited
    List(&Struct(&[Unsigned, Optional(&LATEST_CALL)])), // threads
    List(&SITE_TOTALS),                                 // sites
    List(&PEER_TOTALS),                                 // peers
    List(&Struct(&[ID, Unsigned, Unsigned])),           // regions
    List(&Struct(&[Text, Bool, Unsigned])),             // unbalanced_marks
    List(&Struct(&[ID, Unsigned])),                     // findings
    List(&Struct(&[ID, COMMUNICATOR])),                 // communicators
    Optional(&Struct(&[Unsigned, Unsigned])),           // records_end
    List(&Text),                                        // warnings
]);
