//! Stops at a runaway allocation. libFuzzer's `-malloc_limit_mb` works only with a sanitizer, and
//! its limit on resident memory misses what is reserved and never touched.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;

/// Inputs are a few KiB. libFuzzer's own memory does not come from here.
const LARGEST: usize = 16 << 20;

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

// SAFETY: each request is either refused with null or passed unchanged to the system's allocator.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > LARGEST { ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if size > LARGEST {
            ptr::null_mut()
        } else {
            unsafe { System.realloc(block, layout, size) }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
