use super::*;
use crate::mpi::HandleKind;

impl Value for u32 {
    fn release(&mut self) {}

    fn leak(&self) -> Option<SiteId> {
        Some(*self % 3)
    }
}

fn handle(number: usize) -> Handle {
    Handle::of_c(HandleKind::Request, number)
}

/// The value is also the order of entry.
fn add(table: &mut Table<u32>, at: usize, variable: usize, value: u32, owns_handle: bool) {
    table.add(handle(at), Key { variable, entered: value.into(), owns_handle }, value).unwrap();
}

fn finish(table: &mut Table<u32>, at: usize, variable: usize, horizon: u64) -> Option<u32> {
    let found = table.find(handle(at), variable, horizon)?;
    let value = *table.get(found);
    table.entry(found).remove();
    Some(value)
}

#[test]
fn every_request_comes_back_once_under_its_handle_or_an_alias() {
    let (mut table, mut open, mut random) = (Table::new(), Vec::new(), fastrand::Rng::with_seed(2));
    for value in 0..60_000 {
        // The table fills and empties in waves.
        if open.is_empty() || random.u32(..100) < if value / 5000 % 2 == 0 { 70 } else { 30 } {
            let own = 2 * value as usize + 2;
            add(&mut table, own, own, value, random.bool());
            let is_converted = random.bool();
            if is_converted {
                table.add_alias(handle(own + 1), handle(own)).unwrap();
            }
            open.push((own + usize::from(is_converted), value));
        } else {
            let (at, expected) = open.swap_remove(random.usize(..open.len()));
            assert_eq!(table.unfinished(handle(at)), Some(&expected));
            assert_eq!(finish(&mut table, at, 0, u64::MAX), Some(expected));
            assert_eq!(finish(&mut table, at, 0, u64::MAX), None);
            table.trim();
        }
    }
    assert!(table.places.len() <= 1 << 15, "places of finished requests are dropped");
    assert_eq!(table.drain_leaks().values().sum::<u64>(), open.len() as u64);
}

#[test]
fn requests_that_share_a_handle_are_told_apart_by_their_variables() {
    let mut table = Table::new();
    (0..12).for_each(|value| add(&mut table, 1, 100 + value as usize, value, false));
    assert_eq!(table.unfinished(handle(1)), None);
    let order = [11, 3, 0, 7, 1, 10];
    assert_eq!(order.map(|it| finish(&mut table, 1, 100 + it as usize, 99)), order.map(Some));
    assert_eq!(finish(&mut table, 1, 5, 99), Some(2), "a handle that was copied takes the oldest");
}

#[test]
fn a_call_does_not_take_the_next_owner_of_a_handle_that_it_freed() {
    for owns in [[true, true], [true, false], [false, true], [false, false]] {
        for order in [[0, 1], [1, 0]] {
            let mut table = Table::new();
            (0..2).for_each(|it| add(&mut table, 1, 100 + it, it as u32, owns[it]));
            let finished = order.map(|it| finish(&mut table, 1, 100 + it as usize, it as u64 + 1));
            assert_eq!(finished, order.map(Some), "{owns:?}");
        }
    }
}

#[test]
fn past_the_limit_requests_are_still_counted() {
    let (mut table, count) = (Table::new(), MAX_SHARING + 30);
    (0..count).for_each(|value| add(&mut table, 1, 0, value, false));
    assert_eq!(table.nodes.len(), MAX_SHARING as usize + 1);
    for _ in 0..count - 4 {
        if finish(&mut table, 1, 0, u64::MAX).is_none() {
            table.remove_counted(handle(1));
        }
    }
    assert_eq!(table.drain_leaks().values().sum::<u64>(), 4);
}
