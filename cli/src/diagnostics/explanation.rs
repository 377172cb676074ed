//! The manual page of each finding. Its examples are whole programs for two ranks.

use mpilens_analysis::findings::Name;

pub struct Explanation {
    pub about: &'static str,
    pub wrong: &'static str,
    pub right: &'static str,
}

macro_rules! folder {
    ($name:literal) => {
        Explanation {
            about: include_str!(concat!("explanations/", $name, "/about.txt")),
            wrong: include_str!(concat!("explanations/", $name, "/wrong.f90")),
            right: include_str!(concat!("explanations/", $name, "/right.f90")),
        }
    };
}

pub fn explanation(name: Name) -> Explanation {
    match name {
        Name::SectionMistransfer => folder!("section-mistransfer"),
        Name::SectionUnsupported => folder!("section-unsupported"),
        Name::CountExceedsBuffer => folder!("count-exceeds-buffer"),
        Name::TemporaryInNonblocking => folder!("temporary-in-nonblocking"),
        Name::OverlappingReceives => folder!("overlapping-receives"),
        Name::BufferInUse => folder!("buffer-in-use"),
        Name::SendBufferChanged => folder!("send-buffer-changed"),
        Name::SignatureMismatch => folder!("signature-mismatch"),
        Name::MessageTruncated => folder!("message-truncated"),
        Name::CollectiveMismatch => folder!("collective-mismatch"),
        Name::InvalidArgument => folder!("invalid-argument"),
        Name::RmaEpoch => folder!("rma-epoch"),
        Name::RmaConflict => folder!("rma-conflict"),
        Name::ThreadLevel => folder!("thread-level"),
        Name::Deadlock => folder!("deadlock"),
        Name::Unfinished => folder!("unfinished"),
        Name::MissingFinalize => folder!("missing-finalize"),
        Name::TypeMismatch => folder!("type-mismatch"),
        Name::RequestLeak => folder!("request-leak"),
        Name::PotentialDeadlock => folder!("potential-deadlock"),
        Name::MessageRace => folder!("message-race"),
        Name::UnreceivedMessage => folder!("unreceived-message"),
        Name::HandleLeak => folder!("handle-leak"),
        Name::CallFailed => folder!("call-failed"),
        Name::UninitializedSend => folder!("uninitialized-send"),
        Name::SectionPortability => folder!("section-portability"),
        Name::Strided => folder!("strided"),
        Name::SmallMessages => folder!("small-messages"),
        Name::Polling => folder!("polling"),
        Name::TypeChurn => folder!("type-churn"),
    }
}
