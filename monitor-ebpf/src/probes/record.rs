//! Building a record and putting it in the ring, or counting it as lost.

use core::{
    ffi::c_void,
    ops::{Deref, DerefMut},
    ptr,
};

use aya_ebpf::{
    bindings::BPF_RB_AVAIL_DATA,
    helpers::generated as helper,
    macros::map,
    maps::{PerCpuArray, RingBuf},
};
use bytemuck::{Pod, Zeroable};
use eyewit_ebpf::record::{Anchor, FileState, Header, Kind, PATH_BYTES, RING_BYTES, RING_RESERVE_BYTES, mark};

use crate::{
    kernel::{self, Memory, opaque},
    walk::Cursor,
    watch::{Actor, Loss},
};

#[map]
static RING: RingBuf = RingBuf::with_byte_size(RING_BYTES, 0);

/// A CPU needs more than one, as a probe can be interrupted or preempted by another.
#[map]
static DRAFTS: PerCpuArray<Draft> = PerCpuArray::with_max_entries(3, 0);

#[unsafe(no_mangle)]
static HASH_KEY: u64 = 0;

/// Room for four parts of the greatest length, and the walks' anchors.
const BODY_BYTES: usize = 4 * PATH_BYTES + 2 * size_of::<Anchor>();

/// A record of variable length, too large for the stack.
#[repr(C)]
pub struct Draft {
    pub header: Header,
    /// The spare part shows the verifier that a copy to any offset fits.
    body: [u8; BODY_BYTES + PATH_BYTES],
    pub length: usize,
    part_start: usize,
    hash: u64,
    /// Not 0 while a probe has it.
    takers: u64,
    pub actor: Actor,
    pub cursor: Cursor,
    /// A syscall's arguments, then the stand-ins for those that it lacks.
    pub arguments: [u64; 8],
}

/// A draft that is given back when this is dropped.
pub struct Taken(&'static mut Draft);

#[inline(always)]
pub fn header(actor: &Actor, kind: Kind, detail: u64) -> Header {
    let Actor { process, pid, marks, .. } = *actor;
    Header {
        time_ns: kernel::now_ns(),
        process,
        detail,
        pid,
        kind,
        errno: 0,
        marks,
        parts: [0; 4],
        file: FileState::zeroed(),
    }
}

/// Stirs a word into a hash, under a key that the workload does not know, so that it cannot make two things look alike.
#[inline(always)]
pub fn stir(hash: u64, word: u64) -> u64 {
    let mixed = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(opaque(&HASH_KEY) | 1).rotate_left(29)
}

impl Draft {
    /// A draft for the effects of one operation, which ended with `errno`.
    #[inline(always)]
    pub fn take(actor: &Actor, errno: u8) -> Option<Taken> {
        let free = |index| {
            let draft = DRAFTS.get_ptr_mut(index)?;
            // SAFETY: only the one that finds no takers uses the draft, until it sets the count back.
            unsafe { (kernel::increment(&raw mut (*draft).takers) == 0).then(|| &mut *draft) }
        };
        let Some(draft) = free(0).or_else(|| free(1)).or_else(|| free(2)) else {
            actor.count(Loss::Unfollowed);
            return None;
        };
        (draft.actor, draft.header.errno) = (*actor, errno);
        Some(Taken(draft))
    }

    #[inline(always)]
    pub fn errno(&self) -> u8 {
        self.header.errno
    }

    #[inline(always)]
    pub fn begin(&mut self, kind: Kind, marks: u16) {
        self.header = Header { errno: self.errno(), ..header(&self.actor, kind, 0) };
        self.mark(marks);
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
        self.body.as_mut_ptr().wrapping_add(opaque(&self.length).min(BODY_BYTES)).cast()
    }

    #[inline(always)]
    pub fn push<T: Pod>(&mut self, value: T) {
        // SAFETY: there are `PATH_BYTES` of room after `end`, and maps take unaligned stores.
        unsafe { self.end().cast::<T>().write(value) };
        self.length += size_of::<T>();
    }

    /// Adds the first bytes of some words.
    #[inline(always)]
    pub fn push_start<const WORDS: usize>(&mut self, words: [u64; WORDS], bytes: u32) {
        // SAFETY: as for `push`.
        unsafe { self.end().cast::<[u64; WORDS]>().write(words) };
        self.length += bytes as usize;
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

    /// Adds up to `PATH_BYTES` of a packet. Returns whether it could.
    #[inline(always)]
    pub fn copy_packet(&mut self, packet: *const c_void, offset: u32, length: usize) -> bool {
        let length = opaque(&length).wrapping_sub(1).min(PATH_BYTES - 1) + 1;
        // SAFETY: there are `PATH_BYTES` of room after `end`, and the helper checks the source.
        let result = unsafe { helper::bpf_skb_load_bytes(packet, offset, self.end(), length as u32) };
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
        self.advance(result, (result as usize).saturating_sub(1));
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

    /// A keyed hash of the body.
    #[inline(always)]
    pub fn fingerprint(&mut self) -> u64 {
        extern "C" fn mix(index: u64, draft: &mut &mut Draft) -> u64 {
            let word = draft.body.as_ptr().wrapping_add(opaque(&(index as usize * 8)) % (4 * PATH_BYTES)).cast::<u64>();
            // SAFETY: the body is aligned, and has room after any offset.
            draft.hash = stir(draft.hash, unsafe { word.read() });
            kernel::AGAIN
        }

        // SAFETY: there is room after `end`. The zeros make the last word whole.
        unsafe { self.end().cast::<u64>().write(0) };
        self.hash = opaque(&HASH_KEY) ^ u64::from(self.errno());
        let mut draft = self;
        kernel::repeat(draft.length.div_ceil(8) as u32, mix, &mut draft);
        draft.hash
    }

    /// Returns whether it reached the ring.
    #[inline(always)]
    pub fn submit(&mut self) -> bool {
        output(&self.actor, &self.header, size_of::<Header>() + opaque(&self.length).min(BODY_BYTES))
    }

    /// Submits it to await the outcome that will come with the same `key`.
    #[inline(always)]
    pub fn stage(&mut self, key: u64) -> bool {
        self.mark(mark::STAGED);
        self.header.detail = key;
        self.submit()
    }
}

impl Deref for Taken {
    type Target = Draft;

    #[inline(always)]
    fn deref(&self) -> &Draft {
        self.0
    }
}

impl DerefMut for Taken {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Draft {
        self.0
    }
}

impl Drop for Taken {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: a reference is valid to write.
        unsafe { ptr::write_volatile(&mut self.0.takers, 0) }
    }
}

/// Submits a record that is a header alone. Returns whether it reached the ring.
#[inline(always)]
pub fn submit(actor: &Actor, header: &Header) -> bool {
    output(actor, header, size_of::<Header>())
}

#[inline(always)]
pub fn submit_outcome(actor: &Actor, key: u64, errno: u8, file: FileState) {
    let Actor { process, pid, .. } = *actor;
    submit(
        actor,
        &Header { time_ns: 0, process, detail: key, pid, kind: Kind::Outcome, errno, marks: 0, parts: [0; 4], file },
    );
}

/// Submits a record whose only part is a target name of fixed size.
#[inline(always)]
pub fn submit_named<T: Pod>(actor: &Actor, mut header: Header, name: T) -> bool {
    #[repr(C)]
    struct Named<T>(Header, T);

    header.parts = [0, size_of::<T>() as u16, 0, 0];
    let record = Named(header, name);
    output(actor, ptr::from_ref(&record).cast(), size_of::<Header>() + size_of::<T>())
}

/// The kernel wakes the sensor only for a record that finds the ring empty, so a busy workload costs few wake-ups.
#[inline(never)]
fn output(actor: &Actor, record: *const Header, length: usize) -> bool {
    // SAFETY: every record starts with its header.
    let kind = unsafe { (*record).kind };
    let may_use_reserve = kind == Kind::Exec || kind.is_context() && kind != Kind::Reply;
    let ring = ptr::from_ref(&RING).cast_mut().cast();
    let submitted = (may_use_reserve || RING.query(BPF_RB_AVAIL_DATA.into()) < (RING_BYTES - RING_RESERVE_BYTES).into())
        // SAFETY: the verifier proves that `length` bytes of the record can be read.
        && unsafe { helper::bpf_ringbuf_output(ring, record.cast_mut().cast(), length as u64, 0) } == 0;
    if !submitted {
        actor.count(if kind.is_context() { Loss::Other } else { Loss::Effect });
    }
    submitted
}
