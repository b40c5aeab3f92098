//! Patterns for paths and addresses. One may start at a folder of the launch, such as `$HOME`.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::model::Folder;

/// What `$BIN` stands for. A program from anywhere else may be anything that has been given its name.
const SYSTEM_FOLDERS: &str = "{/usr/bin,/bin,/usr/local/bin,/usr/sbin,/sbin,/nix/store/*/bin}";
/// The folders that every launch has.
const LAUNCH_FOLDERS: [&str; 3] = ["HOME", "WORKSPACE", "TMPDIR"];
const SOCKET: &str = "unix:";

#[derive(Default)]
pub(super) struct Globs(Vec<Group>);

/// The patterns that start alike.
struct Group {
    start: Start,
    patterns: Vec<Glob>,
    /// Compiled when first needed, since a run uses few of the profiles.
    set: OnceLock<GlobSet>,
}

#[derive(PartialEq)]
struct Start {
    is_socket: bool,
    folder: Option<String>,
}

impl Globs {
    pub fn has(&self, text: &str, folders: &[Folder]) -> bool {
        self.0.iter().any(|Group { start, patterns, set }| {
            // A set that is too large to compile matches nothing, which hides nothing.
            let set = || set.get_or_init(|| GlobSet::new(patterns).unwrap_or_default());
            start.strip(text, folders).is_some_and(|rest| set().is_match(rest))
        })
    }

    pub fn unknown_folder(&self, defined: &[String]) -> Option<&str> {
        let mut used = self.0.iter().filter_map(|group| group.start.folder.as_deref());
        used.find(|name| !LAUNCH_FOLDERS.contains(name) && !defined.iter().any(|known| known == name))
    }
}

impl Start {
    fn strip<'t>(&self, text: &'t str, folders: &[Folder]) -> Option<&'t str> {
        let text = if self.is_socket { text.strip_prefix(SOCKET)? } else { text };
        let Some(name) = &self.folder else { return Some(text) };
        let folder = folders.iter().find(|folder| *folder.name == **name)?;
        text.strip_prefix(folder.path.trim_end_matches('/'))
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut groups = Vec::<Group>::new();
        for pattern in Vec::<String>::deserialize(deserializer)? {
            let pattern = pattern.replacen("$BIN/", &format!("{SYSTEM_FOLDERS}/"), 1);
            let path = pattern.strip_prefix(SOCKET).unwrap_or(&pattern);
            let (folder, rest) = match path.strip_prefix('$') {
                Some(named) => {
                    let end = named.find(|c: char| !c.is_ascii_uppercase() && c != '_').unwrap_or(named.len());
                    (Some(named[..end].to_owned()), &named[end..])
                }
                None => (None, path),
            };
            let start = Start { is_socket: pattern.starts_with(SOCKET), folder };
            let glob = GlobBuilder::new(rest).literal_separator(true).empty_alternates(true).build();
            let glob = glob.map_err(D::Error::custom)?;
            match groups.iter_mut().find(|group| group.start == start) {
                Some(group) => group.patterns.push(glob),
                None => groups.push(Group { start, patterns: vec![glob], set: OnceLock::new() }),
            }
        }
        Ok(Self(groups))
    }
}
