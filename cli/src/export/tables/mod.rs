//! A run as tables. Each kind of row names its columns once, for both CSV and Parquet.

pub mod csv;
pub mod parquet;
mod rows;
mod waits;

/// `None` is a value that is unknown, or that does not apply.
#[derive(Clone, Copy, Debug)]
enum Cell<'a> {
    Integer(Option<i64>),
    Real(Option<f64>),
    Text(Option<&'a str>),
}

trait Row: Default {
    /// Each value with its column's name. A default row gives the table's columns and types.
    fn cells(&self) -> impl IntoIterator<Item = (&'static str, Cell<'_>)>;
}

impl<'a> Cell<'a> {
    fn integer(value: impl TryInto<i64>) -> Self {
        Self::Integer(value.try_into().ok())
    }

    fn integer_if(value: Option<impl TryInto<i64>>) -> Self {
        value.map_or(Self::Integer(None), Self::integer)
    }

    fn text(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}
