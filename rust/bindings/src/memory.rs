//! Fewer page faults on Linux, with the system's own allocator.
//!
//! Touching a fresh buffer in pages of 4 KB can take longer than the kernel that fills it, and the
//! faults of two threads wait for each other.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const LARGE: usize = 4 << 20;
const PAGE: usize = 4096;

/// Until it has freed one large block, glibc hands a kernel's few megabytes back to the system after
/// each call. No page of this one is touched.
pub fn keep_freed_blocks() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(24 << 20)));
}

/// Asks for huge pages under large blocks, as NumPy does.
struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        let lead = block.addr() % PAGE;
        // SAFETY: this advice changes no byte and no access right, whatever the range. If the
        // system cannot follow it, the call fails and the block is as it was.
        unsafe { libc::madvise(block.wrapping_sub(lead).cast(), size + lead, libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: each method gives its arguments unchanged to the same method of `System`, which has the
// same contract, and returns the block that `System` returned.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(System.alloc(layout), layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(System.alloc_zeroed(layout), layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advised(System.realloc(block, layout, size), size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        System.dealloc(block, layout);
    }
}
