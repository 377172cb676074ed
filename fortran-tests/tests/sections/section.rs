//! A random section of a parent array, and the part of it that a call moves.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Copy)]
struct Triplet {
    parent: i32,
    lo: i32,
    hi: i32,
    step: i32,
}

#[derive(Clone)]
pub struct Section {
    triplets: Vec<Triplet>,
    pub count: usize,
    pub displacements: [usize; 2],
}

impl Triplet {
    fn whole(parent: i32) -> Self {
        Self { parent, lo: 1, hi: parent, step: 1 }
    }

    fn random(rng: &mut Rng, longest: i32) -> Self {
        let parent = rng.i32(2..=longest);
        let lo = if rng.bool() { 1 } else { rng.i32(1..parent) };
        let hi = if rng.bool() { parent } else { rng.i32(lo..=parent) };
        match rng.u32(..100) {
            0 => Self { parent, lo: parent, hi: parent - rng.i32(1..4), step: 1 },
            1..35 => Self::whole(parent),
            35..60 => Self { parent, lo, hi, step: 1 },
            60..82 => Self { parent, lo, hi, step: rng.i32(2..4) },
            _ => Self { parent, lo: hi, hi: lo, step: -rng.i32(1..3) },
        }
    }

    fn extent(self) -> usize {
        ((self.hi - self.lo + self.step) / self.step).max(0) as usize
    }
}

impl Section {
    fn new(triplets: Vec<Triplet>) -> Self {
        Self { triplets, count: 0, displacements: [0; 2] }
    }

    pub fn whole(elements: usize) -> Self {
        Self::new(vec![Triplet::whole(elements as i32)])
    }

    pub fn random(rng: &mut Rng) -> Self {
        let rank = [1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 7][rng.usize(..11)];
        let longest = [30, 10, 7, 5, 4, 3, 3][rank - 1];
        Self::new((0..rank).map(|_| Triplet::random(rng, longest)).collect())
    }

    /// The elements in the slices of its first `rank` dimensions.
    pub fn slice(&self, rank: usize) -> usize {
        self.triplets.iter().take(rank).map(|triplet| triplet.extent()).product()
    }

    pub fn elements(&self) -> usize {
        self.slice(self.triplets.len())
    }

    /// Its part of the record that the Fortran program reads.
    pub fn line(&self) -> String {
        let Self { triplets, count, displacements: [first, second] } = self;
        let all = (0..7).map(|index| triplets.get(index).copied().unwrap_or(Triplet::whole(1)));
        let fields: Vec<_> = all.map(|t| [t.parent, t.lo, t.hi, t.step]).collect();
        let columns = (0..4).flat_map(|field| fields.iter().map(move |t| t[field].to_string()));
        format!(
            "{} {} {count} {first} {second}",
            triplets.len(),
            columns.collect::<Vec<_>>().join(" ")
        )
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = |t: &Triplet| format!("{}:{}:{} of {}", t.lo, t.hi, t.step, t.parent);
        let triplets: Vec<_> = self.triplets.iter().map(text).collect();
        write!(f, "{} at {:?} in ({})", self.count, self.displacements, triplets.join(", "))
    }
}
