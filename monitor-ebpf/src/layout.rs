//! The kernel fields that the probes read. The sensor finds their offsets in the running kernel's BTF.

macro_rules! fields {
    ($($field:ident = $path:literal,)*) => {
        #[derive(Clone, Copy)]
        pub enum Field { $($field,)* }

        /// Each [`Field`], in order, as a struct's name and the members that lead to it.
        pub const FIELDS: &[&str] = &[$($path,)*];
    };
}

fields! {
    AddressLength = "unix_address.len",
    AddressName = "unix_address.name",
    BinprmFile = "linux_binprm.file",
    BinprmFilename = "linux_binprm.filename",
    BinprmInterpreter = "linux_binprm.interp",
    DentryHashed = "dentry.d_hash.pprev",
    DentryName = "dentry.d_name",
    DentryNamer = "dentry_operations.d_dname",
    DentryOperations = "dentry.d_op",
    DentryParent = "dentry.d_parent",
    DentrySuperblock = "dentry.d_sb",
    FileInode = "file.f_inode",
    FileMode = "file.f_mode",
    FilePath = "file.f_path",
    FilePrivate = "file.private_data",
    FilesTable = "files_struct.fdt",
    FsRoot = "fs_struct.root",
    FsWorkingFolder = "fs_struct.pwd",
    InodeMode = "inode.i_mode",
    InodeNumber = "inode.i_ino",
    MemoryArgvEnd = "mm_struct.arg_end",
    MemoryArgvStart = "mm_struct.arg_start",
    MountId = "mount.mnt_id",
    MountParent = "mount.mnt_parent",
    MountPoint = "mount.mnt_mountpoint",
    MountPublic = "mount.mnt",
    MountRoot = "mount.mnt.mnt_root",
    PathDentry = "path.dentry",
    PathMount = "path.mnt",
    SignalLiveThreads = "signal_struct.live",
    SockError = "sock.sk_err",
    SockFamily = "sock.__sk_common.skc_family",
    SockLocal4 = "sock.__sk_common.skc_rcv_saddr",
    SockLocal6 = "sock.__sk_common.skc_v6_rcv_saddr",
    SockLocalPort = "sock.__sk_common.skc_num",
    SockProtocol = "sock.sk_protocol",
    SockRemote4 = "sock.__sk_common.skc_daddr",
    SockRemote6 = "sock.__sk_common.skc_v6_daddr",
    SockRemotePort = "sock.__sk_common.skc_dport",
    SockType = "sock.sk_type",
    SocketSock = "socket.sk",
    SuperblockDevice = "super_block.s_dev",
    TableFiles = "fdtable.fd",
    TableSize = "fdtable.max_fds",
    TaskFiles = "task_struct.files",
    TaskFs = "task_struct.fs",
    TaskMemory = "task_struct.mm",
    TaskPid = "task_struct.tgid",
    TaskSignal = "task_struct.signal",
    UnixAddress = "unix_sock.addr",
    UnixPath = "unix_sock.path",
    UnixPeer = "unix_sock.peer",
}

pub type Offsets = [u32; FIELDS.len()];
