//! Changes to folders. The security hook has the names resolved, and the function around it has the result.

use aya_ebpf::programs::FEntryContext;
use eyewit_ebpf::{
    layout::Field,
    record::{FileState, Kind, known, mark, part},
    syscall::RENAME_EXCHANGE,
};

use super::{conclude_or_name, stage_change};
use crate::{
    file,
    kernel::{Memory, Object},
    record::Draft,
    walk::Path,
    watch::{Newborn, Watched},
};

fentry! {
    /// `(struct path *folder, struct dentry *name, ...)`, as are the next four.
    before_security_path_unlink(context) => stage_change(Kind::Delete, || entry(&context, 0));
    before_security_path_rmdir(context) => stage_change(Kind::Delete, || entry(&context, 0));
    before_security_path_mkdir(context) => {
        stage_birth(Watched::current()?, Kind::Create, mark::FOLDER, entry(&context, 0), 0)
    };
    /// `open` and `bind` pass here too, and have hooks of their own.
    before_security_path_mknod(context) => {
        let task = Watched::current().filter(|task| task.makes_node)?;
        stage_birth(task, Kind::Create, 0, entry(&context, 0), 0)
    };
    before_security_path_symlink(context) => {
        stage_birth(Watched::current()?, Kind::Link, mark::SYMBOLIC, entry(&context, 0), context.arg(2))
    };
    /// `(struct dentry *old, struct path *new_folder, struct dentry *new)`.
    before_security_path_link(context) => Watched::current()?.stage(|draft| {
        let new = entry(&context, 1);
        describe_move(draft, Kind::Link, 0, new.with(Object(context.arg(0))), new);
    });
    /// `(struct path *old_folder, struct dentry *old, struct path *new_folder, struct dentry *new, unsigned flags)`.
    before_security_path_rename(context) => Watched::current()?.stage(|draft| {
        let marks = if context.arg::<u16>(4) & RENAME_EXCHANGE != 0 { mark::EXCHANGE } else { 0 };
        describe_move(draft, Kind::Rename, marks, entry(&context, 0), entry(&context, 2));
    });
    before_do_mknodat(_) => Watched::current().map(|task| task.makes_node = true);
}

fexit! {
    after_do_unlinkat(context) => conclude_or_name(&context);
    after_do_rmdir(context) => conclude_or_name(&context);
    after_do_mkdirat(context) => conclude_or_name(&context);
    after_do_mknodat(context) => conclude_or_name(&context);
    after_do_symlinkat(context) => conclude_or_name(&context);
    after_do_linkat(context) => conclude_or_name(&context);
    after_do_renameat2(context) => conclude_or_name(&context);
}

/// The arguments for a folder, and for a name in it.
#[inline(always)]
fn entry(context: &FEntryContext, folder: usize) -> Path<true> {
    Path::at(Object(context.arg(folder))).with(Object(context.arg(folder + 1)))
}

/// `text` is a symbolic link's.
#[inline(always)]
fn stage_birth(task: &mut Watched, kind: Kind, marks: u16, path: Path<true>, text: u64) -> Option<()> {
    task.stage(|draft| {
        draft.begin_place(kind, path);
        draft.mark(marks);
        if marks == mark::SYMBOLIC {
            draft.copy_string(Memory::Kernel, text);
            draft.end_part(part::SOURCE_NAME);
        }
    })?;
    task.newborn = Newborn { dentry: path.dentry, name_hash: path.dentry.read(Field::DentryName) };
    Some(())
}

#[inline(always)]
fn describe_move(draft: &mut Draft, kind: Kind, marks: u16, old: Path<true>, new: Path<true>) {
    let is_taken = !new.dentry.load::<Object>(Field::DentryInode).is_null();
    let file = file::state::<true>(old.dentry, known::ALL);
    draft.begin_place(kind, new);
    draft.mark(marks);
    draft.set_file(FileState { known: if is_taken { file.known } else { file.known & !known::EXISTED }, ..file });
    draft.walk(old);
    draft.end_part(part::SOURCE_WALK);
}
