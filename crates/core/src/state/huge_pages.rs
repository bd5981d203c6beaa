//! Asks Linux for huge pages behind a large table, which saves most of its page faults and many
//! misses in the address cache. `docs/speed.md` has the gain.
#![allow(unsafe_code)]

const SMALLEST: usize = 4 << 20;

/// For the vector's whole capacity. It is only advice, so a refusal is ignored.
pub(super) fn advise<T>(column: &Vec<T>) {
    let bytes = column.capacity() * size_of::<T>();
    #[cfg(target_os = "linux")]
    if bytes >= SMALLEST {
        // SAFETY: `sysconf` has no preconditions, and this advice changes neither the content nor
        // the protection of a page, whoever else has a part of it.
        unsafe {
            let before = column.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            // From the start of the page: advice on part of a mapping would make `realloc` copy it.
            let start = column.as_ptr().wrapping_byte_sub(before).cast_mut().cast();
            libc::madvise(start, before + bytes, libc::MADV_HUGEPAGE);
        }
    }
    let _ = (bytes, SMALLEST);
}
