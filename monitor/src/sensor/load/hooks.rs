//! The hook sets: which programs attach where, and whether this kernel has those places as the probes expect them.

use anyhow::{Result, bail};
use eyewit_core::model::Hooks;

use super::btf::Types;

/// A program, named as `on_TRACEPOINT`, `before_FUNCTION` or `after_FUNCTION`.
#[derive(Clone, Copy)]
pub struct Hook {
    pub program: &'static str,
    /// The structs that the function's first parameters point to, with `_` for one that is not read as such.
    parameters: &'static str,
    /// What some kernels call the place.
    alias: Option<&'static str>,
    /// Whether a kernel that lacks the place lacks the feature too.
    is_optional: bool,
}

const fn hook(program: &'static str, parameters: &'static str) -> Hook {
    Hook { program, parameters, alias: None, is_optional: false }
}

const fn tracepoint(program: &'static str) -> Hook {
    hook(program, "")
}

pub const SOCKET_STATE: &str = "on_inet_sock_set_state";

/// The last one starts the watch.
const SHARED: &[Hook] = &[
    tracepoint(SOCKET_STATE),
    tracepoint("on_cgroup_attach_task"),
    tracepoint("on_sched_process_exit"),
    tracepoint("on_task_newtask"),
    tracepoint("on_sched_process_exec"),
];

const SYSCALL: &[Hook] = &[
    tracepoint("on_sys_exit"),
    tracepoint("on_io_uring_submit_req").or("io_uring_submit_sqe").optional(),
    tracepoint("on_io_uring_complete").optional(),
    tracepoint("on_io_uring_cqe_overflow").optional(),
];

#[cfg(target_arch = "x86_64")]
const MOUNT_CALLS: [&str; 2] = ["__x64_sys_move_mount", "__x64_sys_pivot_root"];
#[cfg(target_arch = "aarch64")]
const MOUNT_CALLS: [&str; 2] = ["__arm64_sys_move_mount", "__arm64_sys_pivot_root"];

const VFS: &[Hook] = &[
    hook("after_do_filp_open", "_ filename open_flags").or("do_file_open"),
    hook("after_do_file_open_root", "path _ open_flags"),
    hook("after_bprm_execve", "linux_binprm"),
    hook("after_security_file_permission", "file _"),
    hook("after_security_mmap_file", "file _ _"),
    hook("after_security_file_mprotect", "vm_area_struct _ _"),
    hook("before_do_truncate", "_ dentry _ _ file"),
    hook("after_do_truncate", "_ dentry _ _ file"),
    hook("before_vfs_truncate", "path"),
    hook("after_vfs_truncate", ""),
    hook("before_chmod_common", "path"),
    hook("after_chmod_common", ""),
    hook("before_chown_common", "path"),
    hook("after_chown_common", ""),
    hook("after_mnt_want_write", "vfsmount"),
    hook("after_mnt_want_write_file", "file"),
    hook("after_vfs_setxattr", "_ dentry _"),
    hook("after_vfs_removexattr", "_ dentry _"),
    hook("after_vfs_set_acl", "_ dentry _").optional(),
    hook("after_vfs_remove_acl", "_ dentry _").optional(),
    hook("before_security_path_unlink", "path dentry"),
    hook("before_security_path_rmdir", "path dentry"),
    hook("before_security_path_mkdir", "path dentry"),
    hook("before_security_path_mknod", "path dentry"),
    hook("before_security_path_symlink", "path dentry _"),
    hook("before_security_path_link", "dentry path dentry"),
    hook("before_security_path_rename", "path dentry path dentry _"),
    hook("before_do_mknodat", "").or("filename_mknodat"),
    hook("after_do_mknodat", "").or("filename_mknodat"),
    hook("after_do_unlinkat", "").or("filename_unlinkat"),
    hook("after_do_rmdir", "").or("filename_rmdir"),
    hook("after_do_mkdirat", "").or("filename_mkdirat"),
    hook("after_do_symlinkat", "").or("filename_symlinkat"),
    hook("after_do_linkat", "").or("filename_linkat"),
    hook("after_do_renameat2", "").or("filename_renameat2"),
    hook("after_security_socket_connect", "socket _ _"),
    hook("after_inet_stream_connect", "socket _ _"),
    hook("after_unix_stream_connect", "socket _ _"),
    hook("after_unix_dgram_connect", "socket _ _"),
    hook("after_inet_bind", "socket _ _"),
    hook("after_inet6_bind", "socket _ _"),
    hook("after_unix_bind", "socket _ _"),
    hook("after_inet_listen", "socket"),
    hook("after_unix_listen", "socket"),
    hook("after_inet_sendmsg", "socket msghdr"),
    hook("after_inet6_sendmsg", "socket msghdr"),
    hook("after_unix_dgram_sendmsg", "socket msghdr"),
    hook("after_inet_sendpage", "socket").optional(),
    hook("after_path_mount", "_ path _ _"),
    hook("before_path_umount", "path"),
    hook("after_path_umount", ""),
    hook("before_security_move_mount", "path path"),
    hook("after_sys_move_mount", "").or(MOUNT_CALLS[0]),
    hook("before_security_sb_pivotroot", "path path"),
    hook("after_sys_pivot_root", "").or(MOUNT_CALLS[1]),
    hook("after_ptrace_attach", "task_struct"),
    hook("after_ptrace_may_access", "task_struct _"),
    hook("after_security_ptrace_traceme", ""),
];

/// The names in the kernel's BTF that [`places`] asks for.
pub fn names() -> impl Iterator<Item = String> {
    [SHARED, SYSCALL, VFS].into_iter().flatten().flat_map(|hook| hook.places().map(|place| hook.btf_name(place)))
}

/// Each of a set's programs, and where it attaches on this kernel.
pub fn places(set: Hooks, types: &Types) -> Result<Vec<(&'static str, &'static str)>> {
    let own = if set == Hooks::Vfs { VFS } else { SYSCALL };
    own.iter()
        .chain(SHARED)
        .filter_map(|hook| hook.place(types).map(|place| Some(hook.program).zip(place)).transpose())
        .collect()
}

impl Hook {
    const fn or(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    const fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    fn places(self) -> impl Iterator<Item = &'static str> {
        self.program.split_once('_').map(|(_, place)| place).into_iter().chain(self.alias)
    }

    fn is_tracepoint(self) -> bool {
        self.program.starts_with("on_")
    }

    fn btf_name(self, place: &str) -> String {
        if self.is_tracepoint() { format!("btf_trace_{place}") } else { place.to_owned() }
    }

    fn place(self, types: &Types) -> Result<Option<&'static str>> {
        let exists = |place: &&str| {
            types.has_typedef(&self.btf_name(place)) || types.parameters(place).is_some() && !self.is_tracepoint()
        };
        let Some(place) = self.places().find(exists) else {
            return if self.is_optional {
                Ok(None)
            } else {
                bail!("this kernel has no {}", self.places().collect::<Vec<_>>().join(" or "))
            };
        };
        let mut found = types.parameters(place).unwrap_or_default().into_iter();
        let mut wanted = self.parameters.split_whitespace();
        if !wanted.all(|wanted| found.next().is_some_and(|found| wanted == "_" || found == wanted.as_bytes())) {
            bail!("this kernel's {place} takes other arguments than the probes read");
        }
        Ok(Some(place))
    }
}
