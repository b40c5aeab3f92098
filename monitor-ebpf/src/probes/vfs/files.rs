//! Opening files, and changing their contents and attributes.

use aya_ebpf::programs::FExitContext;
use eyewit_ebpf::{
    layout::Field,
    record::{Kind, known, mark},
};

use super::{argument, conclude, is_io_worker, report_by_name, result, returned, stage_change};
use crate::{
    errno::{self, EROFS},
    file::{self, AFTERWARDS, File, MAP_SHARED, PROT_WRITE},
    kernel::{Memory, Object},
    name::{self, AT_FDCWD, Name},
    record::Draft,
    walk::{self, Path},
    watch::{Actor, Watched},
};

/// Among the flags of an open that is for `execve`.
const FMODE_EXEC: u64 = 0x20;
const MAY_WRITE: u32 = 0x2;
const VM_WRITE: u64 = 0x2;

fentry! {
    /// `(idmap, struct dentry *, loff_t length, unsigned, struct file *)`. Without a file, `vfs_truncate` has it.
    before_do_truncate(context) => {
        let file = Some(Object(context.arg(4))).filter(|file| !file.is_null())?;
        stage_change(Kind::Truncate, || <Path>::of(file))
    };
    /// `(struct path *, ...)`, as are the next two.
    before_vfs_truncate(context) => stage_change(Kind::Truncate, || <Path>::at(Object(context.arg(0))));
    before_chmod_common(context) => stage_change(Kind::Mode, || <Path>::at(Object(context.arg(0))));
    before_chown_common(context) => stage_change(Kind::Owner, || <Path>::at(Object(context.arg(0))));
}

fexit! {
    after_do_truncate(context) => (context.arg::<u64>(4) != 0).then(|| conclude(&context));
    after_vfs_truncate(context) => conclude(&context);
    after_chmod_common(context) => conclude(&context);
    after_chown_common(context) => conclude(&context);

    /// `(int folder, struct filename *, struct open_flags *) -> struct file *`.
    after_do_filp_open(context) => {
        let (actor, flags) = (&Watched::current()?.actor, open_flags(&context));
        match errno::of(returned(&context))? {
            0 => opened(actor, &context, flags),
            errno => {
                let aim = if flags & FMODE_EXEC != 0 { Kind::Exec } else { name::aim_of_open(flags) };
                report_failure(actor, aim, errno, || Name::copied(context.arg(0), Object(context.arg(1))))
            }
        }
    };
    /// The same by a file handle, which has no name to report a failure by.
    after_do_file_open_root(context) => {
        errno::of(returned(&context)).filter(|errno| *errno == 0)?;
        opened(&Watched::current()?.actor, &context, open_flags(&context))
    };
    /// `(struct linux_binprm *, ...)`. If it has no file, opening that failed, and has been reported.
    after_bprm_execve(context) => {
        let (errno, program) = (errno::of(result(&context)).filter(|errno| *errno != 0)?, Object(context.arg(0)));
        let actor = &Watched::current().filter(|_| !program.read::<Object>(Field::BinprmFile).is_null())?.actor;
        let text = program.read(Field::BinprmFilename);
        report_failure(actor, Kind::Exec, errno, || Name { start: AT_FDCWD, text, memory: Memory::Kernel })
    };

    /// `(struct file *, int mask)`, ahead of every read and write, by whichever call.
    after_security_file_permission(context) => {
        let file = (context.arg::<u32>(1) & MAY_WRITE != 0).then(|| File::<true>::at(Object(context.arg(0))))?;
        let actor = &(file.is_storage() && !file.is_below_overlay()).then(Watched::current)??.actor;
        file.report_write(actor, errno::of(result(&context))?, known::ALL);
        Some(())
    };
    /// `(struct file *, unsigned long protection, unsigned long flags)`.
    after_security_mmap_file(context) => {
        let can_write = context.arg::<u64>(1) & PROT_WRITE != 0 && context.arg::<u64>(2) & MAP_SHARED != 0;
        let file = can_write.then(|| File::<true>::at(Object(context.arg(0)))).filter(|file| file.is_writable())?;
        file.report_write(&Watched::current()?.actor, errno::of(result(&context))?, known::ALL);
        Some(())
    };
    /// `(struct vm_area_struct *, unsigned long, unsigned long protection)`.
    after_security_file_mprotect(context) => {
        let mapping = Object(context.arg(0));
        let gains_write = context.arg::<u64>(2) & PROT_WRITE != 0 && result(&context) == 0;
        let actor = &gains_write.then(Watched::current)??.actor;
        (mapping.read::<u64>(Field::MappingFlags) & VM_WRITE == 0).then(|| file::report_mapping(actor, mapping))
    };

    /// `(struct vfsmount *)`.
    after_mnt_want_write(context) => wants_to_write(&context, || argument(&context, 0));
    /// `(struct file *)`.
    after_mnt_want_write_file(context) => wants_to_write(&context, || Object(context.arg(0)).read(Field::FileMount));
    /// `(idmap, struct dentry *, const char *name, ...)`, as are the next three.
    after_vfs_setxattr(context) => changed_xattr(&context);
    after_vfs_removexattr(context) => changed_xattr(&context);
    after_vfs_set_acl(context) => changed_xattr(&context);
    after_vfs_remove_acl(context) => changed_xattr(&context);
}

#[inline(always)]
fn open_flags(context: &FExitContext) -> u64 {
    Object(context.arg(2)).load::<u32>(Field::OpenFlags).into()
}

#[inline(always)]
fn opened(actor: &Actor, context: &FExitContext, flags: u64) -> Option<()> {
    (flags & FMODE_EXEC == 0).then(|| File::<true>::at(Object(context.arg(3))).report_open(actor, false))
}

#[inline(always)]
fn report_failure(actor: &Actor, aim: Kind, errno: u8, name: impl FnOnce() -> Name) -> Option<()> {
    let mut draft = name::is_attempt(aim, errno).then(|| Draft::take(actor, errno))??;
    draft.begin_named(aim, mark::FOLLOW, name());
    draft.submit().then_some(())
}

/// The functions for extended attributes are given no mount, and a read-only one stops a change of owner before its hook.
#[inline(always)]
fn wants_to_write(context: &FExitContext, mount: impl FnOnce() -> Object) -> Option<()> {
    let task = Watched::current()?;
    if result(context) == -i64::from(EROFS) && !is_io_worker() {
        return report_by_name(&task.actor, EROFS, |kind| matches!(kind, Kind::Owner | Kind::Xattr));
    }
    let mount = mount();
    (mount != task.writing_to && !walk::is_internal(mount)).then(|| task.writing_to = mount)
}

#[inline(always)]
fn changed_xattr(context: &FExitContext) -> Option<()> {
    let task = Watched::current().filter(|_| !is_on_behalf())?;
    let path = Path { mount: task.writing_to, dentry: Object(context.arg(1)) };
    let is_on_mount = path.mount.read::<Object>(Field::MountSuperblock) == path.dentry.read(Field::DentrySuperblock);
    // An access control list, in `system.`, changes the mode.
    let keeps_mode = Object(context.arg(2)).value::<[u8; 4]>() != *b"syst";
    let known = AFTERWARDS | known::SIZE | if keeps_mode { known::MODE } else { 0 };
    is_on_mount.then_some(())?;
    file::report(&task.actor, &path, Kind::Xattr, errno::of(result(context))?, known);
    Some(())
}

/// Whether the kernel is acting for the task with other credentials, as an overlay does on its layers. io_uring does
/// that for everything.
#[inline(always)]
fn is_on_behalf() -> bool {
    let task = Object::current_task();
    task.load::<Object>(Field::TaskCredentials) != task.load(Field::TaskOwnCredentials) && !is_io_worker()
}
