//! Keeps the process small.

/// Lets go of the program's own pages. Reading a config runs much code that no turn needs, and the
/// kernel maps back whatever is used again.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub fn release_code() {
    unsafe extern "C" {
        static __executable_start: u8;
        static etext: u8;
    }
    let (start, end) = (&raw const __executable_start, &raw const etext);
    let page = rustix::param::page_size();
    let length = (end.addr() - start.addr()) / page * page;
    // SAFETY: the linker puts only read-only parts of the file there, so nothing can be lost.
    unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
}

#[cfg(not(target_os = "linux"))]
pub fn release_code() {}

/// glibc gives each thread a heap, up to eight for each core, and each keeps megabytes that are free.
/// One thread does most of the work, so the others can share one. It has to come before they start.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code)]
pub fn share_heaps() {
    // SAFETY: it only sets a number, under the allocator's lock.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
}

/// Gives back what a burst has freed, which glibc would otherwise keep for good.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code)]
pub async fn keep_releasing_heap() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(10)).await;
        // SAFETY: it touches only free pages, under the allocator's locks.
        unsafe { libc::malloc_trim(0) };
    }
}

#[cfg(not(target_env = "gnu"))]
pub fn share_heaps() {}

#[cfg(not(target_env = "gnu"))]
pub async fn keep_releasing_heap() {}
