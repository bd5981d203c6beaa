//! The processor's prefetch hint, which Rust offers only as an unsafe intrinsic.
//! `docs/speed.md` has the gain.
#![allow(unsafe_code)]

/// Starts to load the cache line at `address`.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 processor has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch reads nothing and never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    let _ = address;
}

/// As [`prefetch`], for each line of a `T`, or for the first few.
#[inline(always)]
pub(super) fn prefetch_whole<T>(address: *const T) {
    let size = size_of::<T>().min(192);
    (0..size.div_ceil(64)).for_each(|line| prefetch(address.wrapping_byte_add(64 * line)));
    if size > 16 {
        prefetch(address.wrapping_byte_add(size - 1));
    }
}
