//! Reads the calls that move data within one process: Pack, Unpack and Reduce_local.

use super::operands::{Operands, datatype, decode};
use crate::{checks::Inspection, decode::Arguments};
use mpilens_bindings::{
    sections::{Block, Datatype, Form, Operand},
    signature::Role,
};

/// What a call's operands depend on, besides its arrays and its datatype.
pub struct Inputs {
    /// The positions of the buffer that is read, and of the one that is written.
    pub buffers: [usize; 2],
    pub count: u64,
    /// The first byte of the packed buffer.
    pub start: i64,
    forms: [Form; 2],
}

impl Inputs {
    /// `None` for other routines.
    pub fn of(arguments: &Arguments) -> Option<Self> {
        let routine = arguments.route.symbol.routine.name;
        let (forms, count, output) = match routine.trim_end_matches("_external") {
            "MPI_Pack" => ([Form::Unpacked, Form::Packed], "incount", "outbuf"),
            "MPI_Unpack" => ([Form::Packed, Form::Unpacked], "outcount", "outbuf"),
            "MPI_Reduce_local" => {
                ([Form::ReductionInput, Form::ReductionResult], "count", "inoutbuf")
            }
            _ => return None,
        };
        let is_large = arguments.route.symbol.large_count;
        let start = match forms.contains(&Form::Packed) {
            true => number(arguments, "position", is_large || routine.ends_with("_external"))?,
            false => 0,
        };
        Some(Self {
            buffers: [position(arguments, "inbuf")?, position(arguments, output)?],
            count: number(arguments, count, is_large)?.try_into().ok()?,
            start,
            forms,
        })
    }
}

/// `None` for other routines.
pub fn operands(call: &Inspection) -> Option<Operands> {
    let arguments = &call.arguments;
    let Inputs { buffers: [input, output], count, start, forms } = Inputs::of(arguments)?;
    let items = Block { start: 0, count, datatype: datatype(call.datatype(Role::SendType, None)?) };
    let buffers = [(input, false), (output, true)];
    let mut operands = Vec::new();
    for ((position, is_written), form) in buffers.into_iter().zip(forms) {
        let block = match form {
            Form::Packed => Block {
                start,
                count: count.checked_mul(items.datatype.size)?,
                datatype: Datatype::dense(1),
            },
            _ => items,
        };
        operands.extend(decode(arguments, position).map(|descriptor| {
            let operand = Operand {
                descriptor,
                form,
                is_written,
                count: Some(count),
                has_null_datatype: false,
                item_bytes: Some(items.datatype.size),
                blocks: vec![block],
            };
            (position, operand)
        }));
    }
    Some(operands)
}

fn position(arguments: &Arguments, name: &str) -> Option<usize> {
    arguments.route.signature.parameters().iter().position(|parameter| parameter.name == name)
}

/// The integer argument of this name.
pub fn number(arguments: &Arguments, name: &str, is_wide: bool) -> Option<i64> {
    let position = position(arguments, name)?;
    if is_wide {
        Some(arguments.load(arguments.word_at(position), size_of::<i64>()) as i64)
    } else {
        arguments.integer_at(position).map(i64::from)
    }
}
