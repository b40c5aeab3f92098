//! A guest's root file system. It is put together in memory, so root's files need no root to make.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::host::walk;

const FOLDER: u32 = 0o040_000;
const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

/// Everything in it belongs to root.
#[derive(Default)]
pub struct Image {
    /// In path order, which puts each folder ahead of its contents, as the kernel needs.
    entries: BTreeMap<PathBuf, Entry>,
    /// Unpacked packages' library folders, searched ahead of this machine's.
    library_path: Vec<PathBuf>,
}

struct Entry {
    mode: u32,
    content: Vec<u8>,
}

impl Image {
    pub fn write(&mut self, path: impl AsRef<Path>, permissions: u32, content: impl Into<Vec<u8>>) {
        self.add(path.as_ref(), FILE | permissions, content.into());
    }

    pub fn link(&mut self, path: impl AsRef<Path>, text: impl AsRef<Path>) {
        self.add(path.as_ref(), LINK | 0o777, text.as_ref().as_os_str().as_encoded_bytes().into());
    }

    /// Gives a file of the image a second name.
    pub fn duplicate(&mut self, old: &str, new: &str) -> Result<()> {
        let Entry { mode, content } = self.entries.get(Path::new(old)).with_context(|| format!("there is no {old}"))?;
        self.add(Path::new(new), *mode, content.clone());
        Ok(())
    }

    fn add(&mut self, path: &Path, mode: u32, content: Vec<u8>) {
        for folder in path.ancestors().skip(1) {
            self.entries.insert(folder.to_owned(), Entry { mode: FOLDER | 0o755, content: Vec::new() });
        }
        self.entries.insert(path.to_owned(), Entry { mode, content });
    }

    /// Copies a file in, following links. Everyone may read it, whatever the umask was here.
    pub fn file(&mut self, path: impl AsRef<Path>, source: &Path) -> Result<()> {
        let content = fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
        self.write(path, if source.metadata()?.mode() & 0o100 == 0 { 0o644 } else { 0o755 }, content);
        Ok(())
    }

    /// Copies in unpacked packages, without what only people read.
    pub fn packages(&mut self, tree: &Path) -> Result<()> {
        for source in walk(tree)? {
            let path = Path::new("/").join(source.strip_prefix(tree)?);
            let is_prose =
                ["doc", "info", "locale", "man"].iter().any(|it| path.starts_with(format!("/usr/share/{it}")));
            match source.read_link() {
                _ if is_prose => {}
                Ok(text) => self.link(path, text),
                Err(_) if source.is_file() => self.file(path, &source)?,
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Copies in a program or a plug-in, with the shared libraries that it needs.
    pub fn program(&mut self, path: impl AsRef<Path>, source: &Path) -> Result<()> {
        self.file(path, source)?;
        let listing =
            Command::new("ldd").arg(source).env("LD_LIBRARY_PATH", env::join_paths(&self.library_path)?).output()?;
        let listing = String::from_utf8_lossy(&listing.stdout);
        ensure!(!listing.contains("not found"), "{} lacks a library:\n{listing}", source.display());
        for line in listing.lines().filter_map(|line| Some(line.trim().rsplit_once(" (0x")?.0)) {
            match line.split_once(" => ") {
                Some((name, library)) => self.file(Path::new("/usr/lib").join(name), Path::new(library))?,
                None if line.starts_with('/') => self.file(line, Path::new(line))?,
                None => {} // The vDSO, which is the kernel's.
            }
        }
        Ok(())
    }

    /// Lets the programs that are added from now on find libraries among some unpacked packages.
    pub fn search_libraries_in(&mut self, tree: &Path) -> Result<()> {
        let libraries = walk(tree)?.into_iter().filter(|path| path.to_string_lossy().contains(".so."));
        self.library_path.extend(libraries.filter_map(|library| Some(library.parent()?.to_owned())));
        self.library_path.dedup();
        Ok(())
    }

    /// Writes the image as an initramfs.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut archive = BufWriter::new(File::create(path)?);
        for (path, entry) in &self.entries {
            let header = cpio::NewcBuilder::new(&format!(".{}", path.display())).mode(entry.mode);
            let mut member = header.write(&mut archive, entry.content.len().try_into()?);
            member.write_all(&entry.content)?;
            member.finish()?;
        }
        Ok(cpio::newc::trailer(archive)?.flush()?)
    }
}
