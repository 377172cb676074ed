//! What a handler owns across the library's call.

use std::mem::ManuallyDrop;

/// It is let go only by [`Held::take`], and so is leaked if the call is left by an exception or a
/// jump, when the library may still be using it. Having nothing to drop on unwinding also lets the
/// compiler keep a handler in registers.
pub struct Held<T>(ManuallyDrop<Option<T>>);

impl<T> Default for Held<T> {
    #[inline(always)]
    fn default() -> Self {
        Self::new(None)
    }
}

impl<T> Held<T> {
    #[inline(always)]
    pub fn new(value: Option<T>) -> Self {
        Self(ManuallyDrop::new(value))
    }

    #[inline(always)]
    pub fn get(&mut self) -> Option<&mut T> {
        self.0.as_mut()
    }

    #[inline(always)]
    pub fn take(&mut self) -> Option<T> {
        self.0.take()
    }

    #[inline(always)]
    pub fn release(&mut self) {
        if let Some(value) = self.take() {
            drop_apart(value);
        }
    }
}

#[cold]
#[inline(never)]
fn drop_apart<T>(value: T) {
    drop(value);
}
