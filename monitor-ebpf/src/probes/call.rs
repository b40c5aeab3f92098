//! Reading the current syscall from its registers, by the table that the sensor gives.

use eyewit_ebpf::{
    record::{Kind, known},
    syscall::{ABSENT, Call, Calls, NUMBERS, Operands, Registers},
};

use crate::{
    file::{self, AFTERWARDS, File},
    kernel::{Memory, Object, opaque},
    name::{self, AT_FDCWD, Name},
    record::Draft,
};

#[unsafe(no_mangle)]
static CALLS: Calls = [Call::IGNORED; 2 * NUMBERS];

#[unsafe(no_mangle)]
static REGISTERS: Registers = Registers { number: 0, native: [0; 6], compat: [0; 6], compat_word: 0, compat_bit: 0 };

/// Set in the numbers of the x32 ABI, most of which are otherwise the native ones.
const X32: u32 = 1 << 30;

/// A `struct pt_regs` whose type the verifier knows.
#[derive(Clone, Copy)]
pub struct Frame {
    registers: Object,
    number: u32,
    pub is_compat: bool,
}

#[inline(always)]
pub fn is_compat() -> bool {
    let status: u32 = Object::current_task().load_at(opaque(&REGISTERS.compat_word).into());
    status & opaque(&REGISTERS.compat_bit) != 0
}

impl Frame {
    #[inline(always)]
    pub fn at(registers: Object) -> Self {
        Self { registers, number: registers.load_at(opaque(&REGISTERS.number).into()), is_compat: is_compat() }
    }

    /// Its fields are the sensor's, so each must be read as [`opaque`].
    #[inline(always)]
    pub fn call(self) -> Option<&'static Call> {
        let number = (self.number & !X32) as usize;
        (number < NUMBERS).then(|| &CALLS[opaque(&(number + usize::from(self.is_compat) * NUMBERS)) % CALLS.len()])
    }

    /// Whether it is one of the calls that x32 has its own form of.
    #[inline(always)]
    pub fn is_x32_only(self) -> bool {
        self.number & !0x3f == X32 | NUMBERS as u32
    }

    /// Puts the arguments in the draft, where the verifier lets them be picked by a number that it does not know.
    #[inline(always)]
    pub fn load_arguments(self, draft: &mut Draft) {
        let native = |index: usize| self.registers.load_at::<u64>(opaque(&REGISTERS.native[index]).into());
        let narrow = |index: usize| u64::from(self.registers.load_at::<u32>(opaque(&REGISTERS.compat[index]).into()));
        draft.arguments = if self.is_compat {
            [narrow(0), narrow(1), narrow(2), narrow(3), narrow(4), narrow(5), 0, AT_FDCWD as u64]
        } else {
            [native(0), native(1), native(2), native(3), native(4), native(5), 0, AT_FDCWD as u64]
        };
    }
}

impl Draft {
    #[inline(always)]
    pub fn named(&self, operands: &Operands) -> Name {
        let (start, text) = (self.argument(opaque(&operands.descriptor)), self.argument(opaque(&operands.name)));
        Name { start: start as i32, text, memory: Memory::User }
    }

    /// Reports an `Operation::Change`, whose arguments have been loaded.
    #[inline(never)]
    pub fn report_change(&mut self, call: &Call) {
        let (kind, target) = (opaque(&call.kind), self.named(&call.target));
        if opaque(&call.target.name) == ABSENT {
            let known = AFTERWARDS | if kind == Kind::Truncate { 0 } else { known::SIZE };
            return file::report(&self.actor, &File::of(target.start).path(), kind, self.errno(), known);
        }
        if kind == Kind::Pivot && self.errno() == 0 {
            // The name would now start from somewhere else.
            self.begin_place(kind, name::start_of(b'/', AT_FDCWD));
            self.submit();
            return;
        }
        let has_flag = self.argument(opaque(&call.flags)) & u64::from(opaque(&call.flag)) != 0;
        self.begin_named(kind, opaque(&call.marks) ^ if has_flag { opaque(&call.flag_marks) } else { 0 }, target);
        let source = self.named(&call.source);
        if kind == Kind::Mount && source.memory.read::<u8>(source.text) == 0 {
            self.add_known_source(File::of(source.start).path());
        } else if opaque(&call.source.name) != ABSENT {
            self.add_named_source(source);
        }
        self.submit();
    }
}
