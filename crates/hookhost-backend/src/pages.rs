//! The pages under an engine's heap.

/// Freeing 32 MiB or less would raise glibc's threshold for `mmap`. It must also fit the `M_TOP_PAD`
/// that the command sets.
#[cfg(target_os = "linux")]
const FIRST_HEAP: usize = 56 << 20;

/// Asks for huge pages under what this thread will allocate next, which spares a start thousands of
/// page faults. That takes a program whose allocator keeps so much in reserve, as the `hookhost`
/// command's does. In any other it has no effect.
pub fn prefer_huge_pages() {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let mut reserve = Vec::<u8>::with_capacity(FIRST_HEAP);
        let start = reserve.as_mut_ptr();
        let start = start.wrapping_add(start.align_offset(HUGE_PAGE));
        // SAFETY: the range lies within `reserve`, and this advice changes no content.
        unsafe { libc::madvise(start.cast(), FIRST_HEAP - HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
}
