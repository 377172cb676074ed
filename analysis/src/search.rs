//! A search for lists in the order of time, where nearly all questions are about the latest part.

/// As [`slice::partition_point`], but faster the nearer the result is to the end.
#[inline]
pub fn partition_from_end<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let (mut low, mut high, mut step) = (items.len(), items.len(), 4);
    while low > 0 && !is_before(&items[low - 1]) {
        (low, high, step) = (low.saturating_sub(step), low, step * 4);
    }
    low + items[low..high].partition_point(is_before)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_finds_every_point_of_lists_of_any_length() {
        for length in 0..100 {
            let items = Vec::from_iter(0..length);
            (0..=length)
                .for_each(|at| assert_eq!(super::partition_from_end(&items, |&it| it < at), at));
        }
    }
}
