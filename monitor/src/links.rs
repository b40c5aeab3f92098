//! Resolving the links in a path that a workload spelled, after the fact and so as far as it still exists.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Component, Path, PathBuf},
};

/// Resolves an absolute path, its last component too. `pid` is who `/proc/self` means.
pub fn resolve(path: &[u8], pid: u32) -> Vec<u8> {
    let path = Path::new(OsStr::from_bytes(path));
    let own =
        [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")].into_iter().find_map(|(prefix, below)| {
            Some(Path::new("/proc").join(pid.to_string()).join(below).join(path.strip_prefix(prefix).ok()?))
        });
    let path = own.as_deref().unwrap_or(path);
    fs::canonicalize(path).unwrap_or_else(|_| resolve_existing_part(path)).into_os_string().into_vec()
}

fn resolve_existing_part(path: &Path) -> PathBuf {
    let (mut resolved, mut exists) = (PathBuf::from("/"), true);
    for component in path.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            Component::Normal(name) => {
                resolved.push(name);
                match exists.then(|| fs::symlink_metadata(&resolved)) {
                    Some(Ok(found)) if found.is_symlink() => resolved = fs::canonicalize(&resolved).unwrap_or(resolved),
                    Some(Ok(_)) => {}
                    Some(Err(_)) | None => exists = false,
                }
            }
            Component::RootDir | Component::CurDir | Component::Prefix(_) => {}
        }
    }
    resolved
}

/// Splits off the last component, unless it is `.` or `..` and so names no entry of a folder.
pub fn split_last(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let path = &path[..path.iter().rposition(|&byte| byte != b'/')? + 1];
    let (folder, name) = path.split_at(path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1));
    (!matches!(name, b"." | b"..")).then_some((folder, name))
}

pub fn push(path: &mut Vec<u8>, name: &[u8]) {
    if !path.ends_with(b"/") && !name.starts_with(b"/") {
        path.push(b'/');
    }
    path.extend_from_slice(name.strip_prefix(b"/").filter(|_| path.ends_with(b"/")).unwrap_or(name));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_resolved_above_a_folder_that_is_gone() {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        fs::create_dir_all(base.join("real/deep")).unwrap();
        std::os::unix::fs::symlink("real/deep", base.join("link")).unwrap();
        let resolved = resolve(base.join("link/../gone/./file").as_os_str().as_bytes(), 1);
        assert_eq!(resolved, base.join("real/gone/file").as_os_str().as_bytes());
    }
}
