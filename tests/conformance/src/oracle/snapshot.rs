//! A tree as it is on disk, and whether a list of effects explains how it changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::evidence::{Facts, spell};
use crate::sys::c;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    root: String,
    nodes: BTreeMap<String, Node>,
}

/// Each aspect has a digest, in the order of `ASPECTS`.
#[derive(Serialize, Deserialize)]
struct Node {
    inode: u64,
    digests: [u64; 4],
}

const ASPECTS: [&str; 4] = ["content", "mode", "owner", "xattr"];

/// The paths in a tree, each with a number for the file that it names.
#[derive(Default)]
pub struct Names {
    files: BTreeMap<String, u64>,
    made: u64,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Snapshot {
    pub fn of(root: &Path) -> Result<Self> {
        let (mut nodes, mut unread) = (BTreeMap::new(), vec![root.to_owned()]);
        while let Some(path) = unread.pop() {
            let status = path.symlink_metadata()?;
            if status.is_dir() {
                unread.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
            }
            let content = if status.is_file() { digest(fs::read(&path)?) } else { digest(path.read_link().ok()) };
            let mut xattrs = [0u8; 1024];
            sys!(SYS_llistxattr, &c(&path), xattrs.as_mut_ptr(), xattrs.len())?;
            let digests = [content, status.mode().into(), digest((status.uid(), status.gid())), digest(xattrs)];
            nodes.insert(spell(&path), Node { inode: status.ino(), digests });
        }
        Ok(Self { root: spell(root), nodes })
    }

    pub fn names(&self) -> Names {
        Names { files: self.nodes.iter().map(|(path, node)| (path.clone(), node.inode)).collect(), made: 0 }
    }

    /// Replays the effects, and lists each way in which the result is not `after`.
    pub fn unexplained(&self, effects: &[&Facts], after: &Self) -> Vec<String> {
        let (mut names, mut touched, mut faults) = (self.names(), HashSet::new(), Vec::new());
        let is_change = |facts: &&&Facts| facts.outcome == "completed" && !facts.has("unlinked");
        for facts in effects.iter().filter(is_change).filter(|facts| facts.target.starts_with(&self.root)) {
            let (target, source) = (facts.target.as_str(), facts.source.as_deref().unwrap_or_default());
            let (subject, should_exist) = match facts.kind.as_str() {
                "create" | "link" => (target, false),
                "rename" => (source, true),
                _ => (target, true),
            };
            if names.has(subject) != should_exist {
                faults.push(format!("IMPOSSIBLE at that point: {facts}"));
            }
            match facts.kind.as_str() {
                "link" if !facts.has("symbolic") && names.has(source) => names.link(source, target),
                "create" | "link" => names.add(target),
                "delete" => drop(names.remove(target)),
                "rename" => names.rename(source, target, facts.has("exchange")),
                "write" | "truncate" => drop(touched.insert((names.identity(target), "content"))),
                _ => touched.extend(facts.aspect.as_deref().map(|aspect| (names.identity(target), aspect))),
            }
        }

        let gone = names.files.keys().filter(|path| !after.nodes.contains_key(*path));
        faults.extend(gone.map(|path| format!("UNEXPLAINED {path:?} is gone")));
        let old: HashMap<_, _> = self.nodes.values().map(|node| (node.inode, node)).collect();
        for (path, node) in &after.nodes {
            let Some(file) = names.files.get(path) else {
                faults.push(format!("UNEXPLAINED {path:?} has appeared"));
                continue;
            };
            for (index, aspect) in ASPECTS.into_iter().enumerate() {
                let has_changed = match old.get(file) {
                    Some(old) => old.digests[index] != node.digests[index],
                    // A new file starts empty.
                    None => index == 0 && fs::symlink_metadata(path).is_ok_and(|it| it.is_file() && it.len() > 0),
                };
                if has_changed && !touched.contains(&(names.identity(path), aspect)) {
                    faults.push(format!("UNEXPLAINED the {aspect} of {path:?} has changed"));
                }
            }
        }
        faults
    }
}

impl Names {
    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// Stays the same through renames.
    pub fn identity(&self, path: &str) -> String {
        self.files.get(path).map_or_else(|| path.into(), u64::to_string)
    }

    /// New files are numbered down from the top, away from the inodes of old ones.
    pub fn add(&mut self, path: &str) {
        self.made += 1;
        self.files.insert(path.into(), u64::MAX - self.made);
    }

    fn link(&mut self, old: &str, new: &str) {
        self.files.insert(new.into(), self.files[old]);
    }

    /// Returns what was at and below the path, by the rest of each name.
    pub fn remove(&mut self, path: &str) -> Vec<(String, u64)> {
        // `0` follows `/`.
        let below = self.files.extract_if(format!("{path}/")..format!("{path}0"), |_, _| true).collect::<Vec<_>>();
        let removed = self.files.remove_entry(path).into_iter().chain(below);
        removed.map(|(name, file)| (name[path.len()..].to_owned(), file)).collect()
    }

    pub fn rename(&mut self, old: &str, new: &str, is_exchange: bool) {
        let (moved, displaced) = (self.remove(old), self.remove(new));
        self.files.extend(moved.into_iter().map(|(rest, file)| (format!("{new}{rest}"), file)));
        if is_exchange {
            self.files.extend(displaced.into_iter().map(|(rest, file)| (format!("{old}{rest}"), file)));
        }
    }
}

#[test]
fn a_change_needs_its_effect() {
    let tree = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| tree.path().join(name));
    fs::write(&old, "before").unwrap();
    let before = Snapshot::of(tree.path()).unwrap();
    fs::write(&old, "after").and_then(|()| fs::rename(&old, &new)).unwrap();

    let effect = |kind, target| crate::expected::effect(kind, spell(target)).facts;
    let (write, rename) = (effect("write", &old), Facts { source: Some(spell(&old)), ..effect("rename", &new) });
    let faults = |effects: &[&Facts]| before.unexplained(effects, &Snapshot::of(tree.path()).unwrap()).len();
    assert_eq!(
        [faults(&[&write, &rename]), faults(&[&rename]), faults(&[&write]), faults(&[&rename, &write])],
        [0, 1, 2, 2]
    );
}
