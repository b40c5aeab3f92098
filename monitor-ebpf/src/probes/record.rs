//! Building a record and putting it in the ring, or counting it as lost.

use core::{ffi::c_void, ptr};

use aya_ebpf::{
    bindings::BPF_RB_AVAIL_DATA,
    helpers::generated as helper,
    macros::map,
    maps::{PerCpuArray, RingBuf},
};
use bytemuck::Pod;
use eyewit_ebpf::record::{Header, Kind, PATH_BYTES, RING_BYTES, RING_RESERVE_BYTES, mark};

use crate::{
    kernel::{self, opaque},
    walk::Cursor,
    watch::Watched,
};

#[map]
static RING: RingBuf = RingBuf::with_byte_size(RING_BYTES, 0);

#[map]
static DRAFTS: PerCpuArray<Draft> = PerCpuArray::with_max_entries(2, 0);

#[unsafe(no_mangle)]
static HASH_KEY: u64 = 0;

/// Each program has a draft of its own: the kernel never re-enters a program on one CPU, but may interleave two.
#[derive(Clone, Copy)]
pub enum Author {
    Exec,
    Syscall,
}

/// Room for four parts of the greatest length.
const BODY_BYTES: usize = 4 * PATH_BYTES;

/// A record of variable length, too large for the stack.
#[repr(C)]
pub struct Draft {
    pub header: Header,
    /// The spare part shows the verifier that a copy to any offset fits.
    body: [u8; BODY_BYTES + PATH_BYTES],
    pub length: usize,
    part_start: usize,
    hash: u64,
    pub cursor: Cursor,
    /// A syscall's arguments, then the stand-ins for those that it lacks.
    pub arguments: [u64; 8],
}

/// Whose memory a part is copied from.
#[derive(Clone, Copy)]
pub enum Memory {
    Kernel,
    User,
}

#[inline(always)]
pub fn header(task: &Watched, kind: Kind, detail: u64) -> Header {
    let Watched { process, pid, marks, .. } = *task;
    Header { time_ns: kernel::now_ns(), process, detail, pid, kind, errno: 0, marks, parts: [0; 4] }
}

impl Draft {
    #[inline(always)]
    pub fn of(author: Author) -> Option<&'static mut Self> {
        // SAFETY: only one run of one program uses this CPU's entry at a time.
        unsafe { DRAFTS.get_ptr_mut(author as u32)?.as_mut() }
    }

    #[inline(always)]
    pub fn begin(&mut self, task: &Watched, kind: Kind, detail: u64) {
        self.header = header(task, kind, detail);
        self.length = 0;
        self.part_start = 0;
    }

    #[inline(always)]
    pub fn mark(&mut self, marks: u16) {
        self.header.marks |= marks;
    }

    /// How much has been added since the last part ended.
    #[inline(always)]
    pub fn part_length(&self) -> usize {
        self.length - self.part_start
    }

    #[inline(always)]
    pub fn end_part(&mut self, part: usize) {
        self.header.parts[part % 4] = self.part_length() as u16;
        self.part_start = self.length;
    }

    #[inline(always)]
    fn end(&mut self) -> *mut c_void {
        self.body.as_mut_ptr().wrapping_add(opaque(&self.length) % BODY_BYTES).cast()
    }

    #[inline(always)]
    pub fn push<T: Pod>(&mut self, value: T) {
        // SAFETY: there are `PATH_BYTES` of room after `end`, and maps take unaligned stores.
        unsafe { self.end().cast::<T>().write(value) };
        self.length += size_of::<T>();
    }

    /// Copies up to `PATH_BYTES`. Returns whether it could.
    #[inline(always)]
    pub fn copy(&mut self, from: Memory, address: u64, length: usize) -> bool {
        let length = opaque(&length).min(PATH_BYTES);
        // SAFETY: there are `PATH_BYTES` of room after `end`, and the helpers check the source.
        let result = unsafe {
            match from {
                Memory::Kernel => helper::bpf_probe_read_kernel(self.end(), length as u32, address as *const _),
                Memory::User => helper::bpf_probe_read_user(self.end(), length as u32, address as *const _),
            }
        };
        self.advance(result, length)
    }

    /// Copies a C string without its NUL. The kernel refuses any path that would not fit.
    #[inline(always)]
    pub fn copy_string(&mut self, from: Memory, address: u64) {
        // SAFETY: there are `PATH_BYTES` of room after `end`, and the helpers check the source.
        let result = unsafe {
            match from {
                Memory::Kernel => helper::bpf_probe_read_kernel_str(self.end(), PATH_BYTES as u32, address as *const _),
                Memory::User => helper::bpf_probe_read_user_str(self.end(), PATH_BYTES as u32, address as *const _),
            }
        };
        self.advance(result, (result as usize).wrapping_sub(1));
    }

    #[inline(always)]
    fn advance(&mut self, result: i64, length: usize) -> bool {
        if result < 0 {
            self.mark(mark::CUT);
        } else {
            self.length += length;
        }
        result >= 0
    }

    #[inline(always)]
    pub fn argument(&self, index: u8) -> u64 {
        self.arguments[usize::from(index) % self.arguments.len()]
    }

    /// A hash of the body, under a key that the workload does not know, so that it cannot make two bodies look alike.
    #[inline(always)]
    pub fn fingerprint(&mut self) -> u64 {
        extern "C" fn mix(index: u64, draft: &mut &mut Draft) -> u64 {
            let word = draft.body.as_ptr().wrapping_add(opaque(&(index as usize * 8)) % BODY_BYTES).cast::<u64>();
            // SAFETY: the body is aligned, and has room after any offset.
            let mixed = (draft.hash ^ unsafe { word.read() }).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            draft.hash = (mixed ^ mixed >> 32).wrapping_mul(opaque(&HASH_KEY) | 1).rotate_left(29);
            kernel::AGAIN
        }

        // SAFETY: there is room after `end`. The zeros make the last word whole.
        unsafe { self.end().cast::<u64>().write(0) };
        self.hash = opaque(&HASH_KEY) ^ u64::from(self.header.errno);
        let mut draft = self;
        kernel::repeat(draft.length.div_ceil(8) as u32, mix, &mut draft);
        draft.hash
    }

    #[inline(always)]
    pub fn submit(&mut self, task: &Watched) -> bool {
        output(task, &self.header, size_of::<Header>() + opaque(&self.length).min(BODY_BYTES))
    }
}

/// Submits a record that is a header alone. Returns whether it reached the ring.
#[inline(always)]
pub fn submit(task: &Watched, header: &Header) -> bool {
    output(task, header, size_of::<Header>())
}

/// Submits a record whose only part is a target name of fixed size.
#[inline(always)]
pub fn submit_named<T: Pod>(task: &Watched, mut header: Header, name: T) -> bool {
    #[repr(C)]
    struct Named<T>(Header, T);

    header.parts = [0, size_of::<T>() as u16, 0, 0];
    let record = Named(header, name);
    output(task, ptr::from_ref(&record).cast(), size_of::<Header>() + size_of::<T>())
}

/// The kernel wakes the sensor only for a record that finds the ring empty, so a busy workload costs few wake-ups.
#[inline(always)]
fn output(task: &Watched, record: *const Header, length: usize) -> bool {
    // SAFETY: every record starts with its header.
    let kind = unsafe { (*record).kind };
    let may_use_reserve = matches!(kind, Kind::Fork | Kind::Exit | Kind::Argv | Kind::Exec | Kind::Answer);
    let ring = ptr::from_ref(&RING).cast_mut().cast();
    let submitted = (may_use_reserve || RING.query(BPF_RB_AVAIL_DATA.into()) < (RING_BYTES - RING_RESERVE_BYTES).into())
        // SAFETY: the verifier proves that `length` bytes of the record can be read.
        && unsafe { helper::bpf_ringbuf_output(ring, record.cast_mut().cast(), length as u64, 0) } == 0;
    if !submitted {
        task.count_loss(!matches!(kind, Kind::Fork | Kind::Exit | Kind::Argv | Kind::Answer));
    }
    submitted
}
