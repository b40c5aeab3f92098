//! Writes through memory: a shared mapping of a file that is writable from the start, or is made so later.

use core::{ffi::c_void, ptr};

use aya_ebpf::helpers::generated::bpf_find_vma;
use eyewit_ebpf::{layout::Field, record::known};

use crate::{
    file::{self, File, MAP_SHARED, PROT_WRITE},
    kernel::{self, AGAIN, DONE, Object, opaque},
    walk,
    watch::{Actor, Loss},
};

/// Mappings and retries together, for one call.
const MOST_STEPS: u32 = 4096;

/// Whether any workload has made a mapping that `mprotect` could turn into a write. Few programs do.
static mut IS_ANY_LATENT: bool = false;

#[inline(always)]
pub fn mapped(actor: &Actor, descriptor: i32, protection: u64, flags: u64) {
    const MAP_ANONYMOUS: u64 = 0x20;

    if flags & (MAP_SHARED | MAP_ANONYMOUS) != MAP_SHARED {
        return;
    }
    let file = File::of(descriptor);
    if file.is_writable() && protection & PROT_WRITE != 0 {
        file.report_write(actor, 0, known::ALL);
    } else if file.is_writable() && !walk::is_internal(file.path().mount) {
        // SAFETY: it only ever changes to true.
        unsafe { IS_ANY_LATENT = true };
    }
}

struct Range<'a> {
    actor: &'a Actor,
    next: u64,
    end: u64,
}

#[inline(always)]
pub fn protected(actor: &Actor, start: u64, length: u64, protection: u64) {
    // SAFETY: any moment's value will do.
    if protection & PROT_WRITE == 0 || !unsafe { ptr::read_volatile(&raw const IS_ANY_LATENT) } {
        return;
    }
    let mut range = Range { actor, next: start, end: start + length };
    kernel::repeat(MOST_STEPS, step, &mut range);
    if opaque(&range.next) < opaque(&range.end) {
        actor.count(Loss::Unfollowed);
    }
}

/// The helper fails while another thread changes the address space, and is then tried again.
extern "C" fn step(_: u64, range: &mut Range) -> u64 {
    extern "C" fn found(_task: u64, mapping: Object, range: &mut Range) -> u64 {
        range.next = mapping.load(Field::MappingEnd);
        file::report_mapping(range.actor, mapping);
        0
    }

    if range.next >= range.end {
        return DONE;
    }
    let (task, callback) = (Object::current_task().0 as *mut _, found as *mut c_void);
    // SAFETY: the helper passes `range` to `found`, whose type says that it takes it.
    unsafe { bpf_find_vma(task, range.next, callback, ptr::from_mut(range).cast(), 0) };
    AGAIN
}
